package storage

import (
	"slices"
	"sort"
)

// lane is the index of one queue's messages.
type lane struct {
	pages []page // in order of number
	// next is past every position that was ever stored. It outlives the pages,
	// since compaction would take a reused position for the old one.
	next uint64
	// ended says that the lane's queue is gone.
	ended bool
}

// search returns the index of the first page that ends after seq.
func (l *lane) search(seq uint64) int {
	number := seq / pageSpan
	if last := len(l.pages) - 1; last >= 0 && l.pages[last].number == number {
		return last
	}
	return sort.Search(len(l.pages), func(i int) bool { return l.pages[i].number >= number })
}

// pageFor returns the page of seq, which it adds if need be.
func (l *lane) pageFor(seq uint64) *page {
	i := l.search(seq)
	if i == len(l.pages) || l.pages[i].number != seq/pageSpan {
		l.pages = slices.Insert(l.pages, i, page{number: seq / pageSpan})
	}
	return &l.pages[i]
}

func (l *lane) has(seq uint64) bool {
	i := l.search(seq)
	return i < len(l.pages) && l.pages[i].number == seq/pageSpan && l.pages[i].live.has(uint8(seq))
}

// within visits the pages that overlap from <= seq < to, each with its part of
// that range, until visit returns false.
func (l *lane) within(from, to uint64, visit func(p *page, part bitmap) bool) {
	for i := l.search(from); i < len(l.pages); i++ {
		start := l.pages[i].number * pageSpan
		if start >= to || !visit(&l.pages[i], span(max(from, start)-start, to-start)) {
			return
		}
	}
}

func (l *lane) remove(from, to uint64) {
	l.within(from, to, func(p *page, part bitmap) bool {
		p.live = p.live.without(part)
		return true
	})
}

func (l *lane) count() (n int) {
	for i := range l.pages {
		n += l.pages[i].live.count()
	}
	return n
}

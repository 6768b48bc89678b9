package core

// positions is a min-heap, so that requeued messages leave in their first order.
// It is written out because container/heap allocates for every value.
type positions []uint64

func (p positions) first() uint64 { return p[0] }

func (p *positions) push(seq uint64) {
	*p = append(*p, seq)
	for heap, i := *p, len(*p)-1; i > 0 && heap[i] < heap[(i-1)/2]; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (p *positions) pop() uint64 {
	heap, last := *p, len(*p)-1
	first := heap[0]
	heap[0] = heap[last]
	for parent, child := 0, 1; child < last; parent, child = child, 2*child+1 {
		if child+1 < last && heap[child+1] < heap[child] {
			child++
		}
		if heap[parent] <= heap[child] {
			break
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
	if *p = heap[:last]; last == 0 {
		*p = nil
	}
	return first
}

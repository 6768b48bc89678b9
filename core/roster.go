package core

// roster is a set that is as quick to walk as a slice, and as quick to leave as
// a map. Each member remembers its own place, which the place function locates.
type roster[T any] []*T

func (r *roster[T]) add(member *T, place func(*T) *int) {
	*place(member) = len(*r)
	*r = append(*r, member)
}

func (r *roster[T]) remove(member *T, place func(*T) *int) {
	members, last := *r, len(*r)-1
	at := *place(member)
	members[at] = members[last]
	*place(members[at]) = at
	members[last] = nil
	if *r = members[:last]; last == 0 {
		*r = nil
	}
}

package amqp

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestTableBytes(t *testing.T) {
	table := Table{}.AppendString("s", "v").AppendBool("b", true).AppendInt("n", -2).AppendTable("t", nil)
	wantBytes(t, table, "\x01sS\x00\x00\x00\x01v\x01bt\x01\x01nl\xff\xff\xff\xff\xff\xff\xff\xfe\x01tF\x00\x00\x00\x00")
	if f, ok := table.Get("b"); !ok || !f.Bool() {
		t.Errorf("got %+v", f)
	}
	if f, ok := table.Get("missing"); ok {
		t.Errorf("got %+v", f)
	}
}

func TestNestingInPlace(t *testing.T) {
	table, outer := Table{}.Begin("a", TypeArray)
	array, inner := Array(table).AppendString("x").Begin(TypeTable)
	table = Table(array).AppendBool("b", false)
	End(table, inner)
	End(table, outer)
	wantBytes(t, table, "\x01aA\x00\x00\x00\x0fS\x00\x00\x00\x01xF\x00\x00\x00\x04\x01bt\x00")

	f, _ := table.Get("a")
	want := []Field{{"", TypeString, []byte("x")}, {"", TypeTable, []byte("\x01bt\x00")}}
	if got := slices.Collect(Array(f.Value).All()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryFieldType(t *testing.T) {
	sizes := map[string]int{"VAF": 0, "tbB": 1, "su": 2, "Sx": 3, "Iif": 4, "D": 5, "lLdT": 8}
	integers := map[byte]int64{'b': -1, 'B': 255, 's': -1, 'u': 65535, 'I': -1, 'i': 1<<32 - 1, 'l': -1, 'L': -1}
	for tags, size := range sizes {
		for _, tag := range []byte(tags) {
			f := Field{"same", tag, []byte(strings.Repeat("\xff", size))}
			table := Table{}.Append(f).Append(f)
			if got := slices.Collect(table.All()); table.Validate() != nil || !reflect.DeepEqual(got, []Field{f, f}) {
				t.Errorf("%c: got %+v, error %v", tag, got, table.Validate())
			}
			wantCode(t, string(tag)+" cut short", table[:len(table)-1].Validate(), FrameError)
			want, isInteger := integers[tag]
			if got, ok := f.Int(); got != want || ok != isInteger {
				t.Errorf("%c: Int gave %d, %v", tag, got, ok)
			}
		}
	}
}

func TestNestingLimit(t *testing.T) {
	var table Table
	for range MaxNesting - 1 {
		table = Table{}.AppendTable("t", table)
	}
	if err := table.Validate(); err != nil {
		t.Error(err)
	}
	wantCode(t, "one deeper", Table{}.AppendTable("t", table).Validate(), FrameError)
}

package optimize

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"
)

const preamble = gccPreamble + "\n.version 6.0\n.target sm_30\n.address_size 64\n"

// copier loads a scalar through slot 0, and stores it through slot 1.
const copier = preamble + `.entry k$_omp_fn$0 (.param .u64 %in) {
	.reg .u64 %block, %from, %to; .reg .u32 %value;
	ld.param.u64 %block,[%in]; ld.u64 %from,[%block]; ld.u64 %to,[%block+8]; ld.u32 %value,[%from]; st.u32 [%to],%value; ret; }`

func TestBind(t *testing.T) {
	const address, scalar, elsewhere = 0x1000, 0x1010, 0x9000
	image, err := Optimize([]string{copier}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	data := Range{16, 20}
	for name, c := range map[string]struct {
		from, to         uint64
		pointers         []Pointer
		passed, inMemory bool
		written          []Range
	}{
		"only read":          {scalar, elsewhere, []Pointer{{0, data}}, true, false, nil},
		"on the device":      {elsewhere, elsewhere, nil, false, false, nil},
		"written by another": {scalar, scalar, []Pointer{{0, data}, {8, data}}, false, true, []Range{data}},
		"attached":           {scalar, elsewhere, []Pointer{{0, data}, {-1, data}}, false, true, []Range{data}},
	} {
		bytes, _ := binary.Append(nil, binary.LittleEndian, []uint64{c.from, c.to, 77})
		var b Binding
		image.Kernels["k$_omp_fn$0"].Arguments().Bind(Block{address, bytes, c.pointers}, &b)
		if slices.Contains(b.Parameters, 77) != c.passed || b.InMemory != c.inMemory || !slices.Equal(b.Written, c.written) {
			t.Errorf("%s: got the parameters %x, InMemory %t and Written %v", name, b.Parameters, b.InMemory, b.Written)
		}
	}
}

func TestOtherCodeIsLeftAlone(t *testing.T) {
	for text, fails := range map[string]bool{
		copier[len(gccPreamble):]: false,
		copier[:len(copier)-9]:    true,
		preamble + ".entry k$_omp_fn$0 (.param .u64 %in) { st.u32; }": true,
	} {
		if image, err := Optimize([]string{text}, Options{}); image != nil || (err != nil) != fails {
			t.Errorf("%q: got %v and the error %v", text, image, err)
		}
	}
}

func TestParseOptions(t *testing.T) {
	for text, want := range map[string]Options{
		"": {}, " OFF\r\n": {Level: Off}, "fast, -pack -unroll": {Level: Fast, Without: []string{"pack", "unroll"}}, "fastest": {}, "fast,-all": {Level: Fast},
	} {
		if got, err := ParseOptions(text); !reflect.DeepEqual(got, want) || (err != nil) != (text == "fastest" || text == "fast,-all") {
			t.Errorf("%q: got %+v and the error %v, want %+v", text, got, err, want)
		}
	}
}

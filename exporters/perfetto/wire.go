package perfetto

import (
	"encoding/binary"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers and values from Perfetto's protos/perfetto/trace/perfetto_trace.proto, by message.
const (
	tracePacket = 1

	packetTimestamp       = 8
	packetSequenceID      = 10
	packetTrackEvent      = 11
	packetInternedData    = 12
	packetSequenceFlags   = 13
	packetTrackDescriptor = 60

	sequenceStateCleared = 1

	trackUUID    = 1
	trackName    = 2
	trackProcess = 3
	trackThread  = 4
	trackParent  = 5
	trackCounter = 8

	processPID  = 1
	processName = 6

	threadPID  = 1
	threadTID  = 2
	threadName = 5

	counterUnit = 3
	unitBytes   = 3

	eventCategoryID      = 3
	eventAnnotation      = 4
	eventType            = 9
	eventNameID          = 10
	eventTrack           = 11
	eventCounterValue    = 30
	eventSourceID        = 34
	eventFlow            = 47
	eventTerminatingFlow = 48

	typeBegin   = 1
	typeEnd     = 2
	typeInstant = 3
	typeCounter = 4

	annotationNameID  = 1
	annotationBool    = 2
	annotationUint    = 3
	annotationInt     = 4
	annotationString  = 6
	annotationPointer = 7

	internedCategory       = 1
	internedEventName      = 2
	internedAnnotationName = 3
	internedSource         = 4

	// Every interned entry has these two; a source location's text is its file.
	entryID   = 1
	entryText = 2

	sourceFunction = 3
	sourceLine     = 4
)

// buffer builds protocol buffers in place, with no allocation once it has grown.
type buffer []byte

func (b *buffer) number(field protowire.Number, value uint64) {
	*b = protowire.AppendVarint(protowire.AppendTag(*b, field, protowire.VarintType), value)
}

func (b *buffer) fixed(field protowire.Number, value uint64) {
	*b = protowire.AppendFixed64(protowire.AppendTag(*b, field, protowire.Fixed64Type), value)
}

func (b *buffer) text(field protowire.Number, value string) {
	*b = protowire.AppendString(protowire.AppendTag(*b, field, protowire.BytesType), strings.ToValidUTF8(value, "\uFFFD"))
}

// message makes one field of what fill appends.
func (b *buffer) message(field protowire.Number, fill func()) {
	// Most messages are short enough for one byte of length.
	*b = append(protowire.AppendTag(*b, field, protowire.BytesType), 0)
	start := len(*b)
	fill()
	size := len(*b) - start
	if extra := protowire.SizeVarint(uint64(size)) - 1; extra > 0 {
		*b = append(*b, make([]byte, extra)...)
		copy((*b)[start+extra:], (*b)[start:])
	}
	binary.PutUvarint((*b)[start-1:], uint64(size))
}

// packet appends a TracePacket. All are of one sequence, and so share what is interned.
func (b *buffer) packet(fill func()) {
	b.message(tracePacket, func() {
		b.number(packetSequenceID, 1)
		fill()
	})
}

// event appends a packet with a TrackEvent, whose other fields fill appends.
func (b *buffer) event(kind, track uint64, time int64, fill func()) {
	b.packet(func() {
		b.number(packetTimestamp, uint64(time))
		b.message(packetTrackEvent, func() {
			b.number(eventType, kind)
			b.number(eventTrack, track)
			fill()
		})
	})
}

func (b *buffer) end(track uint64, time int64) { b.event(typeEnd, track, time, func() {}) }

package protocol

import (
	"bytes"
	"sync"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// codec passes our messages through as bytes, and leaves go-plugin's own
// services to protobuf. Encoding outside gRPC keeps a malformed message apart
// from a broken connection.
type codec struct{}

func (codec) Name() string { return "msgpack" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	if message, ok := v.(*[]byte); ok {
		return mem.BufferSlice{mem.NewBuffer(message, &outgoing)}, nil
	}
	return encoding.GetCodecV2(proto.Name).Marshal(v)
}

func (codec) Unmarshal(frames mem.BufferSlice, v any) error {
	message, ok := v.(*[]byte)
	if !ok {
		return encoding.GetCodecV2(proto.Name).Unmarshal(frames, v)
	}
	// Batches keep views into a message, so it cannot stay in gRPC's buffers.
	// Join, unlike make, does not first clear the memory that it fills.
	pieces := make([][]byte, len(frames))
	for i, frame := range frames {
		pieces[i] = frame.ReadOnlyData()
	}
	*message = bytes.Join(pieces, nil)
	return nil
}

// outgoing holds the buffers that gRPC has finished sending.
var outgoing bufferPool

type bufferPool struct{ pool sync.Pool }

// Get returns length bytes, which are not cleared.
func (p *bufferPool) Get(length int) *[]byte {
	buffer, ok := p.pool.Get().(*[]byte)
	if !ok || cap(*buffer) < length {
		const least = 4 << 10 // gRPC hands no smaller buffer back
		buffer = new(make([]byte, max(length, least)))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *bufferPool) Put(buffer *[]byte) { p.pool.Put(buffer) }

// pack encodes a message for the codec, which takes the buffer over.
func pack(header, body any) (_ *[]byte, err error) {
	buffer := outgoing.Get(0)
	*buffer, err = encode(*buffer, header, body)
	return buffer, err
}

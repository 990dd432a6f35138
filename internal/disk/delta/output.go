package delta

import "io"

// output gathers the results of small ops into large writes.
type output struct {
	dst io.WriterAt
	// pending belongs at offset. Its capacity holds any op.
	pending []byte
	offset  int64
}

func (o *output) end() int64 { return o.offset + int64(len(o.pending)) }

func (o *output) add(length int64, fill func([]byte) error) error {
	if int(length) > cap(o.pending)-len(o.pending) {
		if err := o.flush(); err != nil {
			return err
		}
	}
	grown := o.pending[:len(o.pending)+int(length)]
	if err := fill(grown[len(o.pending):]); err != nil {
		return err
	}
	o.pending = grown
	return nil
}

func (o *output) skip(length int64) error {
	err := o.flush()
	o.offset += length
	return err
}

func (o *output) flush() (err error) {
	if len(o.pending) > 0 {
		_, err = o.dst.WriteAt(o.pending, o.offset)
	}
	o.offset, o.pending = o.end(), o.pending[:0]
	return err
}

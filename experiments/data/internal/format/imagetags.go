package format

import (
	"bytes"
	"encoding/binary"
)

// imageTags are what an image file says that Go's decoders pass over.
type imageTags struct {
	orientation int // from 1 to 8, or 0
	moreFrames  bool
	negative    bool // a fax whose "white" runs are black, as Pillow writes it; the decoder takes them for white
}

// readImageTags finds the EXIF block of a JPEG, PNG or WebP. A TIFF is such a block itself. Damaged tags count as absent.
func readImageTags(file []byte) (tags imageTags) {
	var exif []byte
	switch {
	case bytes.HasPrefix(file, []byte("\xff\xd8")):
		exif = jpegEXIF(file[2:])
	case bytes.HasPrefix(file, []byte("\x89PNG")):
		exif, tags.moreFrames = pngChunk(file, "eXIf"), pngChunk(file, "acTL") != nil
	case bytes.HasPrefix(file, []byte("RIFF")):
		exif = webpChunk(file, "EXIF")
	default:
		return readTIFFTags(file)
	}
	tags.orientation = readTIFFTags(bytes.TrimPrefix(exif, exifMark)).orientation
	return tags
}

var exifMark = []byte("Exif\x00\x00")

// from returns b from place n on, or nothing if it is shorter.
func from(b []byte, n int) []byte { return b[min(n, len(b)):] }

// jpegEXIF walks the segments before the pixels: each is 0xff, a marker, and a length that counts itself.
func jpegEXIF(rest []byte) []byte {
	const app1, startOfScan = 0xe1, 0xda
	for len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan {
		switch {
		case rest[1] == 0xff: // padding
			rest = rest[1:]
		case rest[1] == app1 && bytes.HasPrefix(rest[4:], exifMark):
			return rest[4:]
		default:
			rest = from(rest, 2+int(binary.BigEndian.Uint16(rest[2:])))
		}
	}
	return nil
}

// pngChunk returns the file from the body of a chunk on, or nil. A chunk is a length, a name, a body and a sum.
func pngChunk(file []byte, name string) []byte {
	for rest := from(file, 8); len(rest) >= 8; rest = from(rest, 12+int(binary.BigEndian.Uint32(rest))) {
		if string(rest[4:8]) == name {
			return rest[8:]
		}
	}
	return nil
}

// webpChunk is pngChunk for WebP, where a chunk is a name, a length and a body, padded to an even length.
func webpChunk(file []byte, name string) []byte {
	for rest := from(file, 12); len(rest) >= 8; rest = from(rest, 8+(int(binary.LittleEndian.Uint32(rest[4:]))+1)&^1) {
		if string(rest[:4]) == name {
			return rest[8:]
		}
	}
	return nil
}

// readTIFFTags reads the first directory: a count, entries of 12 bytes, and the place of the next directory.
func readTIFFTags(b []byte) (tags imageTags) {
	const compression, photometric, orientation = 259, 262, 274
	const group3, group4, blackIsZero = 3, 4, 1
	if len(b) < 8 {
		return tags
	}
	order, ok := map[string]binary.ByteOrder{"II": binary.LittleEndian, "MM": binary.BigEndian}[string(b[:2])]
	if !ok {
		return tags
	}
	rest := from(b, int(order.Uint32(b[4:])))
	if len(rest) < 2 {
		return tags
	}
	count, values := order.Uint16(rest), map[uint16]uint16{}
	for rest = rest[2:]; count > 0 && len(rest) >= 12; count, rest = count-1, rest[12:] {
		values[order.Uint16(rest)] = order.Uint16(rest[8:])
	}
	if values[orientation] <= 8 {
		tags.orientation = int(values[orientation])
	}
	tags.negative = (values[compression] == group3 || values[compression] == group4) && values[photometric] == blackIsZero
	tags.moreFrames = len(rest) >= 4 && order.Uint32(rest) != 0
	return tags
}

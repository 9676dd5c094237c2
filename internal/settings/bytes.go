package settings

import (
	"strings"
	"unicode/utf8"
)

// escapedByte lets TOML, which holds only UTF-8, store a file name of arbitrary bytes. A byte b that is not valid UTF-8
// is written as the private-use character escapedByte + b.
const escapedByte = 0x10FE00

func escapeBytes(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			r = escapedByte + rune(text[0])
		}
		escaped.WriteRune(r)
		text = text[size:]
	}
	return escaped.String()
}

func unescapeBytes(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if r >= escapedByte+0x80 && r <= escapedByte+0xff {
			plain.WriteByte(byte(r - escapedByte))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

package settings

import (
	"strings"
	"unicode/utf8"
)

// TOML holds only UTF-8, and a file's name may be any bytes. So a byte b that is no UTF-8 is written as the private character escapedByte + b.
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

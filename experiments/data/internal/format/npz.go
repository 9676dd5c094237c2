package format

import (
	"archive/zip"
	"strings"
)

// readNPZ passes over the arrays that hold no numbers.
func readNPZ(in input, o Options, into Sink) error {
	archive, err := openZip(in)
	if err != nil {
		return err
	}
	all := map[string]variable{}
	for _, member := range archive.File {
		if a, _, err := openNPZMember(member); err == nil {
			all[strings.TrimSuffix(member.Name, ".npy")] = variable{a, func() (input, error) {
				_, numbers, err := openNPZMember(member)
				return numbers, err
			}}
		}
	}
	return readVariables(all, o, into)
}

func openNPZMember(member *zip.File) (a array, numbers input, err error) {
	r, err := member.Open()
	if err != nil {
		return a, numbers, err
	}
	numbers = newInput(r)
	a, err = readNPYLayout(numbers)
	return a, numbers, err
}

package memory

import "golang.org/x/sys/unix"

func release(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) } // on failure the pages just stay in use

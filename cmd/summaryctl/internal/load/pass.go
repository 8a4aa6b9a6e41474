package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/summaryd/summaryd/internal/rows"
)

// readAll reads the files for the readers of all summaries.
func readAll(ctx context.Context, readers []*reader) error {
	for _, r := range readers {
		if err := r.prepare(ctx); err != nil {
			return err
		}
	}
	for _, path := range readers[0].Paths {
		if err := readFile(ctx, readers, path); err != nil {
			return err
		}
	}
	for _, r := range readers {
		if r.made == 0 && r.Create != nil {
			r.parcels <- r.newParcel()
		}
	}
	return nil
}

// pass is one reading of a file, for the summaries that go on from the same place in it.
type pass struct {
	readers []*reader
	// files has each reader's view of the file. All read through the first.
	files []*openFile
}

func readFile(ctx context.Context, readers []*reader, path string) error {
	var passes []*pass
	for i, r := range readers {
		file, err := r.open(ctx, path)
		if err != nil {
			return err
		}
		defer file.close()
		// A pipe can be opened only once, and so read from only one place.
		once := i == 0 && file.disk == nil && len(readers) > 1
		if once && r.Producer != "" {
			return fmt.Errorf("%s: --producer cannot follow a pipe into several summaries, which may have stopped at different rows; name a file", file.name)
		}
		if err := r.seek(ctx, file); err != nil {
			return err
		}
		if once {
			passes = []*pass{sharedPass(readers, file)}
			break
		}
		if !file.counted {
			passes = join(passes, r, file)
		}
	}
	for _, p := range passes {
		if err := p.read(ctx); err != nil {
			return err
		}
	}
	return nil
}

func sharedPass(readers []*reader, file *openFile) *pass {
	p := &pass{readers: readers}
	for range readers {
		p.files = append(p.files, new(*file))
	}
	return p
}

// join adds a reader to the pass that starts where its file stands, or to a new one.
func join(passes []*pass, r *reader, file *openFile) []*pass {
	at := slices.IndexFunc(passes, func(p *pass) bool {
		return p.files[0].Passed() == file.Passed() && p.files[0].stat().Inode == file.stat().Inode
	})
	if at < 0 {
		return append(passes, &pass{[]*reader{r}, []*openFile{file}})
	}
	p, view := passes[at], *file
	view.File, view.bytes = p.files[0].File, p.files[0].bytes
	p.readers, p.files = append(p.readers, r), append(p.files, &view)
	return passes
}

// read sends the rest of the file.
func (p *pass) read(ctx context.Context) error {
	err := p.files[0].Batches(ctx, func(batch *rows.Batch) {
		for i, r := range p.readers {
			r.take(p.files[i], batch)
		}
	})
	for i, r := range p.readers {
		r.finish(p.files[i], err)
	}
	return err
}

package driver

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

// checkPrinting refuses to print files that would be damaged, or lose something, end to end.
func (p *plan) checkPrinting() error {
	if !p.prints() {
		return nil
	}
	switch shape, files, parts := p.Program.Shape(), p.written(), cmp.Or(p.reduces, len(p.splits)); {
	case len(shape.Outputs) > 0 || files.InFolders:
		return fmt.Errorf("%s has named outputs or writes in folders, which standard output cannot keep apart; give it an output folder", shape.Name)
	case parts > 1 && (files.Framed || len(p.header()) > 0 && compress.ForOutput(p.Settings) != nil):
		return fmt.Errorf("%s would write %d files, which in its format cannot be joined on standard output; give it an output folder", shape.Name, parts)
	}
	return nil
}

func (p *plan) written() engine.Written {
	if p.reduces == 0 {
		return p.Program.Shape().Mapped
	}
	return p.Program.Shape().Reduced
}

// header returns what starts each part.
func (p *plan) header() []byte {
	if files := p.written(); files.Header != nil {
		return files.Header(p.Settings)
	}
	return nil
}

// print writes the parts end to end, with only the first one's header.
func (p *plan) print(ctx context.Context, staging *commit.Staging, parts []commit.Part) error {
	header := p.header()
	if len(header) == 0 {
		return staging.Print(ctx, p.Stdout, parts)
	}
	out := &beheader{to: p.Stdout}
	for i := range parts {
		if out.started {
			out.drop = len(header)
		}
		if err := staging.Print(ctx, out, parts[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// A beheader leaves out the next drop bytes.
type beheader struct {
	to      io.Writer
	drop    int
	started bool
}

func (b *beheader) Write(p []byte) (int, error) {
	dropped := min(len(p), b.drop)
	b.drop, b.started = b.drop-dropped, true
	n, err := b.to.Write(p[dropped:])
	return dropped + n, err
}

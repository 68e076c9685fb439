package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Submission is a job to run.
type Submission struct {
	Program engine.Program
	// Settings have passed Check, and no longer change.
	Settings *conf.Settings
	// Keys are the settings that the program itself declares.
	Keys []string
	// Inputs holds the paths for each of the program's mappers that reads files.
	Inputs  [][]string
	Output  string
	Secrets map[string][]byte
	// Detach keeps the end of the context from killing a job on a cluster.
	Detach bool
	// Served says that this executable can be the job's master and workers.
	Served bool
	// Review, if set, sees the side files, once they are on this machine, and the splits.
	// It may refuse the job, or return settings for its tasks.
	Review func(files *sidefile.Set, splits []input.Split) (map[string]string, error)

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Logger, if set, takes the messages that would go to Stderr.
	Logger *slog.Logger

	// final is the real path of its chain's output, which no input may lie in either.
	final string
	// othersReduce says that a job of its chain has a reducer.
	othersReduce bool
}

// A plan is a submission whose input has been found.
type plan struct {
	Submission
	display display
	target  commit.Target // unset if the output is printed, or there is none
	splits  []input.Split
	reduces int
	hidden  int
	streams bool
	files   *sidefile.Set
	// boundaries are set if the output is totally ordered.
	boundaries engine.Boundaries
}

func (p *plan) prints() bool { return p.Output == storage.Stdio }

func (p *plan) name() string { return cmp.Or(conf.JobName.Get(p.Settings), p.Program.Shape().Name) }

func newPlan(s Submission) *plan {
	p := &plan{Submission: s, display: newDisplay(s.Logger, s.Stderr, s.Settings)}
	if p.prints() && console.Columns(s.Stdout) > 0 { // a bar would garble the output
		p.display.console = nil
	}
	return p
}

// Submit checks a job's input and output, and starts it. Ending ctx kills it. Several steps are a chain.
func Submit(ctx context.Context, steps ...Submission) (*Job, error) {
	if len(steps) > 1 {
		return submitChain(ctx, steps)
	}
	return submitOne(ctx, steps[0])
}

func submitOne(ctx context.Context, s Submission) (*Job, error) {
	p := newPlan(s)
	if conf.Framework.Get(s.Settings) == "yarn" {
		defer func() { p.files.Close() }()
		return p.startOnCluster(ctx)
	}
	if s.Detach {
		return nil, s.Settings.Invalid(conf.Framework.Name, errors.New("a local job ends with its process, so it cannot be detached; pass -D framework.name=yarn"))
	}
	var job *Job
	err := p.survey(ctx)
	if err == nil {
		job, err = p.startLocal(ctx)
	}
	if err != nil {
		p.files.Close()
	}
	return job, err
}

// survey finds the input, cuts it, and says what is about to run.
func (p *plan) survey(ctx context.Context) (err error) {
	warnings := p.Settings.Review(p.Keys...)
	defer func() { // a misspelt key may be why the survey fails
		for _, warning := range warnings {
			p.display.logger.Warn(warning)
		}
	}()
	if !p.prints() {
		if p.target, err = commit.Locate(p.Settings, p.Output); err != nil {
			return err
		}
	}
	if here, _ := (storage.Local{}).RealPath("."); os.Getenv(wire.DriverVariable) != "" && p.target.FS != nil && storage.Contains(here, p.target.Path) {
		return fmt.Errorf("output %s is in the driver's container, which is cleared when that ends; give an absolute path that every node shares", p.Output)
	}
	listing, err := input.List(ctx, p.Settings, p.Inputs, cmp.Or(p.final, p.target.Path))
	if err != nil {
		return err
	}
	warnings, p.hidden = append(warnings, listing.Warnings...), listing.Hidden
	shape := p.Program.Shape()
	_, size, streams := listing.Size()
	p.streams = streams
	switch p.reduces = conf.Reduces.Get(p.Settings); {
	case !shape.HasReducer:
		if entry, _ := p.Settings.Entry(conf.Reduces.Name); p.reduces != 0 && entry.Source != conf.FromDefault && !entry.Shared && !p.othersReduce {
			warnings = append(warnings, fmt.Sprintf("%s has no effect, since %s has no reducer", conf.Reduces.Name, shape.Name))
		}
		p.reduces = 0
	case p.reduces == conf.Auto:
		p.reduces = autoReduces(size)
	case p.reduces == 1 && size >= oneReducerLimit && !shape.HasCombiner && conf.Reduces.Source(p.Settings) == conf.FromDefault:
		warnings = append(warnings, fmt.Sprintf("One reducer may have to take all of %s; -D %s=auto would share that among %d",
			humanize.Bytes(uint64(size)), conf.Reduces.Name, autoReduces(size)))
	}
	if conf.CompressShuffle.Get(p.Settings) == "auto" && size >= compressFrom {
		p.settle(conf.CompressShuffle.Name, "true")
	}
	if err := p.fetchSideFiles(); err != nil {
		return err
	}
	if p.splits, err = listing.Splits(ctx, p.Settings, shape.Sources, p.reduces > 0); err != nil {
		return err
	}
	if err := p.checkPrinting(); err != nil {
		return err
	}
	if p.Review != nil {
		settled, err := p.Review(p.files, p.splits)
		if err != nil {
			return err
		}
		for key, value := range settled {
			p.settle(key, value)
		}
	}
	p.display.logger.Info(fmt.Sprintf("Running %s with %s=%s (from %s) on %s", p.name(),
		conf.Framework.Name, conf.Framework.Get(p.Settings), conf.Framework.Source(p.Settings), describe(listing)))
	return nil
}

const (
	// From oneReducerLimit bytes of input with no combiner, one reducer is plainly too few.
	oneReducerLimit = 8 << 30
	// Below compressFrom bytes of input, the page cache hides the disk, and compressing only costs.
	compressFrom = 4 << 30
)

// settle replaces a setting with what the client has made of it, for the tasks.
func (p *plan) settle(key, value string) {
	entry, _ := p.Settings.Entry(key)
	if entry.Value == value {
		return
	}
	if entry.Source == conf.FromDefault {
		entry.Source = conf.FromCode
	}
	p.Settings = p.Settings.Clone()
	p.Settings.Set(key, conf.Entry{Value: value, Source: entry.Source, Literal: true})
}

func (p *plan) fetchSideFiles() (err error) {
	if p.files, err = sidefile.OfJob(p.Settings); err != nil {
		return err
	}
	files, archives := p.files.Spell()
	p.settle(conf.SideFiles.Name, files)
	p.settle(conf.SideArchives.Name, archives)
	return p.files.Fetch(p.Settings)
}

func autoReduces(inputSize int64) int { return int(min(inputSize>>30+1, 100_000)) }

// sample finds the boundaries of a job whose output is totally ordered, if it needs any.
func (p *plan) sample(ctx context.Context) (err error) {
	if !p.Program.Shape().TotalOrder || p.reduces < 2 {
		return nil
	}
	if p.streams {
		return p.Settings.Invalid(conf.Reduces.Name, errors.New("a total order over several reducers needs samples of the input, which a pipe cannot give; use files, or one reducer"))
	}
	files := &sidefile.Set{Files: slices.Clone(p.files.Files)} // a cluster is sent its archives whole
	defer files.Close()
	if err := files.Unpack(p.Settings); err != nil {
		return err
	}
	p.boundaries, err = engine.Sample(ctx, engine.Job{
		ID: "job_sample_0000", Program: p.Program, Settings: p.Settings, Reduces: p.reduces, Secrets: p.Secrets, SideFiles: files,
		Logger: slog.New(slog.DiscardHandler), Notify: func(_, _ string) {},
	}, p.splits)
	return err
}

func describe(listing *input.Listing) string {
	if len(listing.Sources) == 0 {
		return "no input files"
	}
	files, size, streams := listing.Size()
	text := fmt.Sprintf("%s in %s", humanize.Bytes(uint64(size)), english.Plural(files, "file", ""))
	if streams && files == 1 {
		text = "a stream of unknown size"
	} else if streams {
		text = "at least " + text
	}
	if listing.Hidden > 0 {
		text += fmt.Sprintf(", skipping %d hidden", listing.Hidden)
	}
	return text
}

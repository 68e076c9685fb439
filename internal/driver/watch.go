package driver

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/counters"
)

// A display is where a job's progress is shown.
type display struct {
	logger *slog.Logger
	// console is set if the logger prints there, and it may show a bar.
	console *console.Console
}

func (d display) width() int {
	if d.console == nil {
		return 0
	}
	return d.console.Width()
}

// Watch is [Job.Wait], and meanwhile shows progress: a bar on a terminal, and
// elsewhere Hadoop's lines. It prints the counters of a job that succeeds, and
// leaves the error of one that does not to the caller.
func (j *Job) Watch() (counters.Set, error) {
	if j.chain != nil {
		for i := 0; j.chain.step(i) != nil; i++ {
			_, _ = j.chain.step(i).Watch() // the chain's own error is that of its last step
		}
		return j.Wait()
	}
	j.watching.RLock()
	defer j.watching.RUnlock()
	show, every := j.progressLines(), time.Second
	if j.display.width() > 0 {
		show, every = j.progressBar(), 100*time.Millisecond
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	show(Status{State: Running})
	for running := true; running; {
		select {
		case <-ticker.C:
		case <-j.done:
			running = false
		}
		show(j.Status())
	}
	totals, err := j.Wait()
	if err == nil {
		j.display.logger.Info(fmt.Sprintf("Job %s completed successfully", j.id))
		if t := j.Status().Times; t.Total() >= 100*time.Millisecond {
			j.display.logger.Info("Time in tasks: " + t.String())
		}
		j.display.logger.Info(totals.String())
	}
	return totals, err
}

// awaitWatchers keeps the next job's first lines from coming before this one's last.
func (j *Job) awaitWatchers() {
	j.watching.Lock()
	defer j.watching.Unlock()
}

func percents(s Status) string {
	return fmt.Sprintf("map %.0f%% reduce %.0f%%", math.Round(100*s.Map), math.Round(100*s.Reduce))
}

func (j *Job) progressLines() func(Status) {
	var last string
	return func(s Status) {
		if line := percents(s); line != last {
			j.display.logger.Info(" " + line)
			last = line
		}
	}
}

func (j *Job) progressBar() func(Status) {
	b := bar{start: time.Now()}
	return func(s Status) {
		line := ""
		if s.State == Running {
			line = b.render(s, time.Now(), j.display.width())
		}
		j.display.console.SetStatus(line)
	}
}

// A bar draws the phase that is running. The phases differ too much in speed
// for one to predict the other, so the time left is that of the phase.
type bar struct {
	start     time.Time
	mapsEnded time.Time
}

func (b *bar) render(s Status, now time.Time, width int) string {
	phase, fraction, since := "map", s.Map, b.start
	mapTime := now.Sub(b.start)
	if s.Reduces > 0 && s.Map >= 1 {
		if b.mapsEnded.IsZero() {
			b.mapsEnded = now
		}
		phase, fraction, since, mapTime = "reduce", s.Reduce, b.mapsEnded, b.mapsEnded.Sub(b.start)
	}
	rate := float64(s.BytesRead) / max(mapTime.Seconds(), 1e-3)
	text := fmt.Sprintf(" %s  %s/s", percents(s), humanize.Bytes(uint64(rate)))
	if elapsed := now.Sub(since); fraction > 0 && elapsed > 0 {
		left := time.Duration(min(float64(elapsed)*(1-fraction)/fraction, float64(9999*time.Hour)))
		text += fmt.Sprintf("  %v left in %s", (left + time.Second/2).Round(time.Second), phase)
	}
	const widestText = 56
	if cells := min(width-widestText, 40); cells >= 10 {
		filled := int(fraction * float64(cells))
		text = "[" + strings.Repeat("=", filled) + strings.Repeat(" ", cells-filled) + "]" + text
	}
	return text[:min(len(text), width)]
}

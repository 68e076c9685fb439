//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A figure is how one engine did on one row, in one way, at one size.
type figure struct {
	Row     string  `json:"row"`
	Way     string  `json:"way,omitempty"`
	Size    string  `json:"size"`
	Work    string  `json:"work"`
	Engine  string  `json:"engine"`
	Seconds float64 `json:"seconds"`
	PeakMiB int64   `json:"peakMiB,omitempty"`
	// Busy is how many cores the command itself kept busy, on average.
	Busy float64 `json:"busy,omitempty"`
	// Problem says why the time does not count.
	Problem string `json:"problem,omitempty"`
}

const stopped = "stopped"

func (f *figure) ok() bool { return f != nil && f.Problem == "" }

func (f *figure) time() string {
	if f == nil {
		return ""
	}
	took := seconds(time.Duration(f.Seconds * float64(time.Second)))
	if f.Problem == stopped {
		return "over " + took
	}
	return cmp.Or(f.Problem, took)
}

func (f *figure) peak() string {
	if f == nil || f.PeakMiB == 0 {
		return ""
	}
	return fmt.Sprint(f.PeakMiB, " MiB")
}

// serial is the share of the time that a job in local mode spends on one core, if it spends the rest on all.
func (f *figure) serial() string {
	cores := float64(runtime.NumCPU())
	if f.Way != "" || cores == 1 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*min((cores-f.Busy)/(cores-1), 1))
}

type figures []figure

func (all figures) save(file string) {
	check(os.MkdirAll(filepath.Dir(file), 0o777))
	check(os.WriteFile(file, must(json.MarshalIndent(all, "", " ")), 0o666))
}

func (all figures) find(row, way, engine string, s size) *figure {
	if i := slices.IndexFunc(all, func(f figure) bool { return f.Row == row && f.Way == way && f.Engine == engine && f.Size == s.name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// lines returns one of Bobbin's figures for each row and way.
func (all figures) lines() (lines figures) {
	for _, f := range all {
		if f.Engine == "Bobbin" && !slices.ContainsFunc(lines, func(l figure) bool { return l.Row == f.Row && l.Way == f.Way }) {
			lines = append(lines, f)
		}
	}
	return lines
}

// A match sets Bobbin beside a peer, which always works on local files.
type match struct {
	ours, peer *figure
	size       size
}

// speed is Bobbin's as a multiple of the peer's, or 0 if it did not finish.
func (m *match) speed() float64 {
	if !m.ours.ok() {
		return 0
	}
	return m.peer.Seconds / m.ours.Seconds
}

func (m *match) String() string {
	switch {
	case m == nil:
		return ""
	case !m.ours.ok():
		return "Bobbin: " + m.ours.time()
	}
	return fmt.Sprintf("%.2fx %s, at %s", m.speed(), m.peer.Engine, m.size)
}

// against finds the named peer, or else the fastest, at the largest size at which any finished.
func (all figures) against(row, way, name string) (best *match) {
	for _, s := range slices.Backward(sizes) {
		for _, p := range widePeers {
			m := &match{all.find(row, way, "Bobbin", s), all.find(row, "", p.name, s), s}
			if (name == "" || name == p.name) && m.ours != nil && m.peer.ok() && (best == nil || m.peer.Seconds < best.peer.Seconds) {
				best = m
			}
		}
		if best != nil {
			break
		}
	}
	return best
}

// largest returns two ways' figures at the largest size at which both finished, or nils.
func (all figures) largest(row, way, otherRow string) (f, plain *figure, s size) {
	for _, s := range slices.Backward(sizes) {
		if f, plain := all.find(row, way, "Bobbin", s), all.find(otherRow, "", "Bobbin", s); f.ok() && plain.ok() {
			return f, plain, s
		}
	}
	return nil, nil, size{}
}

// tenTimes is the large size's time over the usual one's, or 0.
func (all figures) tenTimes(row, way string) float64 {
	if less, more := all.find(row, way, "Bobbin", usual), all.find(row, way, "Bobbin", large); less.ok() && more.ok() {
		return more.Seconds / less.Seconds
	}
	return 0
}

// judge holds a row, done in one way, to each goal that this run has the figures for.
func (t *table) judge(b *bench, r row, w way) {
	t.judgeSpeed(b, r, w)
	if ratio := t.figures.tenTimes(r.name, w.name); ratio > 0 && w.budgetMiB != tightMiB {
		b.target(r.about+": ten times the input in 12x the time", ratio <= 12, "%.1fx", ratio)
	}
	var machine unix.Sysinfo_t
	check(unix.Sysinfo(&machine))
	budget, peak := cmp.Or(w.budgetMiB, int64(machine.Totalram>>21)), int64(0)
	for _, s := range sizes {
		if f := t.figures.find(r.name, w.name, "Bobbin", s); f.ok() {
			peak = max(peak, f.PeakMiB)
		} else if f != nil {
			b.target(fmt.Sprintf("%s, %s: succeeds", r.about, s), false, "%s", f.time())
		}
	}
	if peak > 0 {
		b.target(fmt.Sprintf("%s: within the budget of %d MiB", r.about, budget), peak <= budget, "%d MiB", peak)
	}
}

func (t *table) judgeSpeed(b *bench, r row, w way) {
	f, plain, s := t.figures.largest(r.name, w.name, r.name)
	goal := r.goal
	switch {
	case w.name == "cores":
		if cores := float64(runtime.NumCPU()); f != nil && cores > 1 {
			// By Amdahl's law, 1.8x on two cores is a serial share of a ninth.
			gain := f.Seconds / plain.Seconds
			serial := (cores/gain - 1) / (cores - 1)
			b.target(fmt.Sprintf("%s: %.1fx faster on %.0f cores", r.about, 9*cores/(cores+8), cores), serial <= 1.0/9, "%.2fx at %s; a serial share of %.0f%%", gain, s, 100*serial)
		}
		return
	case w.name == "budget":
		return
	case w.onCluster && s == large:
		b.target(r.about+": within 1.3x of local mode", f.Seconds <= 1.3*plain.Seconds, "%.2fx the time, at %s", f.Seconds/plain.Seconds, s)
	case w.name == "" && r.control != nil:
		if f, harmless, s := t.figures.largest(r.name, "", "harmless"); f != nil {
			b.target(r.about+": as fast as harmless keys, within a fifth", f.Seconds <= 1.2*harmless.Seconds, "%.2fx the time, at %s", f.Seconds/harmless.Seconds, s)
		}
	}
	if w.name != "" && w.name != "own" && goal != columnar {
		goal = onOthers
	}
	for _, want := range []struct {
		peer  string
		speed float64
	}{{"", goal.fastest}, {"Spark", goal.spark}, {"Hadoop", goal.hadoop}} {
		if m := t.figures.against(r.name, w.name, want.peer); m != nil && want.speed > 0 {
			b.target(fmt.Sprintf("%s: %gx %s", r.about, want.speed, cmp.Or(want.peer, "the fastest peer")), m.speed() >= want.speed, "%s", m)
		}
	}
}

// print sums the table up, with a line for each row and way.
func (t *table) print() {
	if len(t.figures) == 0 {
		return
	}
	fmt.Printf("\n| Work | %s | %s | %s | Ten times | Peak RSS | Serial | Floor | Fastest peer | Spark | Hadoop |\n%s|\n", small, usual, large, strings.Repeat("|---", 11))
	for _, line := range t.figures.lines() {
		cells := []string{line.Work}
		var peak, serial, floor, growth string
		for _, s := range sizes {
			f := t.figures.find(line.Row, line.Way, "Bobbin", s)
			if cells = append(cells, f.time()); f != nil {
				peak, serial, floor = f.peak(), f.serial(), t.figures.find(line.Row, "", "Floor", s).time()
			}
		}
		if ratio := t.figures.tenTimes(line.Row, line.Way); ratio > 0 {
			growth = fmt.Sprintf("%.1fx", ratio)
		}
		cells = append(cells, growth, peak, serial, floor)
		for _, peer := range []string{"", "Spark", "Hadoop"} {
			cells = append(cells, t.figures.against(line.Row, line.Way, peer).String())
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Printf("\nPeak, serial share and floor are those of the largest size. The figures are in %s.\n", t.file)
}

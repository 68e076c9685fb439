//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// ownJob builds the job that "bobbin new" makes.
func (b *bench) ownJob() string {
	dir := filepath.Join(b.scratch, "own")
	check(exec.Command(b.path("bin", "bobbin"), "new", dir).Run())
	check(exec.Command("go", "-C", dir, "build", "-o", "job").Run())
	return filepath.Join(dir, "job")
}

func prose(b *bench) {
	ours := []contender{b.bobbin("Bobbin", 5, "wordcount"), b.bobbin("Bobbin, a user's own job", 5, b.ownJob())}
	r := b.race("Prose, 1 GB", b.input("prose"), append(ours, b.peers("wordcount")...)...)
	builtIn, own, peer, hadoop := r[0], r[1], fastest(r[2:]...), r[len(r)-1]
	b.target("Prose: 3x the fastest peer", peer.over(builtIn) >= 3, "%.1fx %s", peer.over(builtIn), peer.name)
	b.target("Prose: 25x Hadoop", hadoop.over(builtIn) >= 25, "%.0fx", hadoop.over(builtIn))
	b.target("A user's own job: the built-in's speed, within a tenth", own.over(builtIn) <= 1.1 && own.output == builtIn.output,
		"%.2fx the time", own.over(builtIn))
}

func source(b *bench) {
	budgets := []int64{256, 64}
	ours := []contender{b.bobbin("Bobbin", 5, "wordcount")}
	for _, mib := range budgets {
		ours = append(ours, b.bobbin(fmt.Sprintf("Bobbin in %d MiB", mib), 5, "wordcount", fmt.Sprint("-Dmapreduce.local.memory.mb=", mib)))
	}
	r := b.race("Source, 1.2 GB", b.input("source"), append(ours, b.peers("wordcount")...)...)
	free, peer := r[0], fastest(r[len(ours):]...)
	b.target("Source: 2x the fastest peer", peer.over(free) >= 2, "%.1fx %s", peer.over(free), peer.name)
	for i, mib := range budgets {
		bound := r[1+i]
		b.target(fmt.Sprintf("Source in %d MiB: within it, with the same bytes", mib), bound.peakMiB < mib && bound.output == free.output,
			"%d MiB; same bytes: %t", bound.peakMiB, bound.output == free.output)
	}
	b.target("Source in 256 MiB: at most twice the time", r[1].over(free) <= 2, "%.2fx the time", r[1].over(free))
}

func smallFiles(b *bench) {
	for _, size := range []string{"10", "100"} {
		dir := b.input(size + "mb-files")
		whole := contender{"Bobbin, from one file", 15, func(_, out string) []string {
			return b.bobbin("", 0, "wordcount").command(b.input(size+"mb"), out)
		}}
		r := b.race(size+" MB", dir, whole, b.bobbin("Bobbin, from 10,000 files", 15, "wordcount"))
		one, many := r[0], r[1]
		start := time.Now()
		for _, entry := range must(os.ReadDir(dir)) {
			check(must(os.Open(filepath.Join(dir, entry.Name()))).Close())
		}
		allowed := 2*one.took + time.Since(start)
		b.target(size+" MB in 10,000 files: twice one file, plus opening them", many.took <= allowed && many.output == one.output,
			"%s of %s allowed", seconds(many.took), seconds(allowed))
	}
}

func startUp(b *bench) {
	r := b.race("1 KB", b.input("1kb"), b.bobbin("Bobbin", 51, "wordcount"))[0]
	b.target("1 KB: 30 ms from start to exit", r.took <= 30*time.Millisecond, "%s", seconds(r.took))
}

//go:build linux

package main

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// inOrder sums up the bytes of the parts, one after another.
func inOrder(out string) summary {
	hash, size := crc32.NewIEEE(), int64(0)
	eachPart(out, func(part *os.File) { size += must(io.Copy(hash, part)) })
	return summary{total: size, checksum: hash.Sum32(), exact: true}
}

// inAnyOrder sums up their lines.
func inAnyOrder(out string) summary {
	s := summary{exact: true}
	eachPart(out, func(part *os.File) {
		lines := bufio.NewScanner(part)
		for ; lines.Scan(); s.total++ {
			s.checksum += crc32.ChecksumIEEE(lines.Bytes())
		}
		check(lines.Err())
	})
	return s
}

// build builds a job as its user would.
func (b *bench) build(folder ...string) string {
	program := filepath.Join(b.scratch, "job-"+folder[len(folder)-1])
	run("env", "CGO_ENABLED=0", "go", "build", "-o", program, b.path(folder...))
	return program
}

func sortLines(b *bench) {
	r := b.raceBy(inOrder, "Sort, 1 GB", b.generated("records", "lines"), append([]contender{b.bobbin("Bobbin", 5, "sort"), gnuSort()}, b.peers("sort")...)...)
	ours, peer, hadoop := r[0], fastest(r[1:]...), r[len(r)-1]
	b.target("Sort: 1.5x the fastest peer", peer.over(ours) >= 1.5, "%.1fx %s", peer.over(ours), peer.name)
	b.target("Sort: 10x Hadoop", hadoop.over(ours) >= 10, "%.0fx", hadoop.over(ours))
}

func tables(b *bench) {
	jobs, orders, customers := b.build("bench", "jobs"), b.generated("shop", "orders.csv"), b.generated("shop", "customers.csv")
	judge := func(work string, r []result) {
		ours, spark, hadoop := r[0], r[len(r)-2], r[len(r)-1]
		b.target(work+": 10x Hadoop", hadoop.over(ours) >= 10, "%.1fx", hadoop.over(ours))
		b.target(work+": 2x Spark", spark.over(ours) >= 2, "%.1fx", spark.over(ours))
	}
	judge("Join", b.raceBy(inAnyOrder, "Join, 1 GB of CSV", orders, append([]contender{b.bobbin("Bobbin", 5, jobs, "join", customers)}, b.peers("join", customers)...)...))
	judge("Group-by", b.raceBy(inOrder, "Group-by, 1 GB of CSV", orders, append([]contender{b.bobbin("Bobbin", 5, jobs, "group")}, b.peers("group")...)...))
}

func sessions(b *bench) {
	pages := b.generated("logs", "pages.csv")
	rows := func(out string) summary {
		query := `select count(), sum(hash("user", epoch_ms(start), epoch_ms("end"), views::bigint, bytes::bigint, landing, dt::text)) %% 4294967296 from read_parquet(%s, hive_partitioning = true)`
		s := summary{exact: true}
		must(fmt.Sscanf(run(b.peerProgram("duckdb"), "-csv", "-noheader", "-c", fmt.Sprintf(query, quoteSQL(out+"/*/*.parquet"))), "%d,%d", &s.total, &s.checksum))
		return s
	}
	r := b.raceBy(rows, "Sessions, 1 GB of JSON", b.generated("logs", "views"),
		b.bobbin("Bobbin", 5, b.build("examples", "sessions"), "-files", pages), b.duckDB("sessions", pages), b.spark("sessions", pages))
	b.target("Sessions: 2x Spark", r[2].over(r[0]) >= 2, "%.1fx, and %.2fx DuckDB", r[2].over(r[0]), r[1].over(r[0]))
}

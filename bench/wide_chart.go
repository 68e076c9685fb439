//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"log"
	"math"
	"os"
	"slices"
	"strings"
)

// drawChart draws Bobbin's speed against each row's fastest peer. A later file's figures replace an earlier one's.
func drawChart(svg string, files []string) {
	var all figures
	for _, file := range slices.Backward(files) {
		var some figures
		check(json.Unmarshal(must(os.ReadFile(file)), &some))
		all = append(all, some...)
	}
	var matches []*match
	for _, line := range all.lines() {
		// A job that is held back is no match for a peer that is not.
		if m := all.against(line.Row, line.Way, ""); m != nil && line.Way != "cores" && line.Way != "budget" {
			matches = append(matches, m)
		}
	}
	if len(matches) == 0 {
		log.Fatalf("no row has both Bobbin and a peer in the JSON files %q", files)
	}
	slices.SortStableFunc(matches, func(a, b *match) int { return cmp.Compare(b.speed(), a.speed()) })
	check(os.WriteFile(svg, []byte(chart(matches)), 0o666))
}

// chart has a scale of doublings, on which a loss looks as large as a win. It brings its own background, so it reads on any page.
func chart(matches []*match) string {
	const width, left, right, top, pitch = 900, 330, 690, 76, 20
	const lowest = -6 // longer bars are cut, to leave room for the scale's labels
	low, high := -1.0, 1.0
	for _, m := range matches {
		if m.ours.ok() {
			low, high = max(min(low, math.Floor(math.Log2(m.speed()))), lowest), max(high, math.Ceil(math.Log2(m.speed())))
		}
	}
	x := func(doublings float64) float64 { return left + (right-left)*(doublings-low)/(high-low) }
	bottom := top + pitch*len(matches)
	var s strings.Builder
	fmt.Fprintf(&s, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="12">
<title>Bobbin's speed against the fastest peer</title>
<style>
.page { fill: #fff } text { fill: #1f2328 } line { stroke: #d1d9e0 } .even { stroke: #59636e } .won { fill: #2f7ed8 } .lost { fill: #d9730d }
@media (prefers-color-scheme: dark) { .page { fill: #0d1117 } text { fill: #e6edf3 } line { stroke: #30363d } .even { stroke: #9198a1 } }
</style>
<rect class="page" width="100%%" height="100%%" rx="6"/>
<text x="16" y="26" font-size="15" font-weight="bold">Bobbin's speed against the fastest peer</text>
<text x="16" y="44">Right of 1x, Bobbin is faster. Each line doubles the speed. Peers run on local files.</text>
`, width, bottom+14)
	for d := low; d <= high; d++ {
		class, label := "", fmt.Sprintf("%gx", math.Exp2(d))
		if d < 0 {
			label = fmt.Sprintf("1/%g", math.Exp2(-d))
		} else if d == 0 {
			class = "even"
		}
		fmt.Fprintf(&s, `<line class=%q x1="%.1f" x2="%.1[2]f" y1="%d" y2="%d"/><text x="%.1[2]f" y="%[5]d" text-anchor="middle">%s</text>`+"\n", class, x(d), top-4, bottom, top-9, label)
	}
	for i, m := range matches {
		y, end, class := top+pitch*i, x(max(math.Log2(m.speed()), low)), "won"
		if m.speed() < 1 {
			class = "lost"
		}
		fmt.Fprintf(&s, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-12, y+13, html.EscapeString(m.ours.Work))
		fmt.Fprintf(&s, `<rect class=%q x="%.1f" y="%d" width="%.1f" height="14"/>`, class, min(end, x(0)), y+2, max(math.Abs(end-x(0)), 1))
		fmt.Fprintf(&s, `<text x="%d" y="%d">%s</text>`+"\n", right+12, y+13, html.EscapeString(m.String()))
	}
	return s.String() + "</svg>\n"
}

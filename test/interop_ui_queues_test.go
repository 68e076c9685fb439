//go:build interop && linux

package test

import "testing"

func TestInteropUIShowsQueuesAndFollowsTheirRights(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 2)
	c.shareAmongTeams()
	boss := c.token("boss", "admin")
	as(boss, c.bobbin("run", "-detach", "-name", "Load orders", "-queue", "etl", "--", "sleep", "600")).text(t)
	id := as(boss, c.bobbin("run", "-detach", "-name", "Explore", "-queue", "adhoc", "-priority", "3", "-lifetime", "2h", "-n", "9", "--", "sleep", "600")).text(t)

	b.click(".top a", "Queues")
	b.has(".queues tbody tr", 5)
	b.shows(".queues tbody tr:last-child", "closed", "Stopped")
	b.shows(`[aria-label="Use by team"] tbody tr:nth-child(2)`, "data", "100%", "75%")
	b.shows(`[aria-label="Use by user"] tbody tr:first-child`, "boss", "adhoc", "3 vcores")
	b.inspect("queues")
	b.click(".queues a", "adhoc")
	b.shows("h1", "Jobs in root.data.adhoc")
	b.has("tbody tr", 1)

	// One who administers a queue reads and kills its jobs, and sees no others.
	b.signInAs(c.token("ada", "user", "-groups", "analysts"))
	b.open("/cluster/apps")
	b.shows("tbody", "Explore")
	b.has("tbody tr", 1)
	b.open("/cluster/app/" + id)
	b.shows("main", "Priority3", "Killed in", "Why it gets no more", "Logs")
	b.inspect("limited")
	b.click(".title button", "Kill")
	b.click("dialog button", "Kill")
	b.shows(outcomeBadge, "Killed")
}

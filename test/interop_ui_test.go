//go:build interop && linux

package test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// signedIn starts a cluster, and follows the link that "cluster start" prints.
func signedIn(t *testing.T, managers, nodes int) (*cluster, *browser) {
	c := startCluster(t, managers, nodes, "-Dyarn.nodemanager.resource.cpu-vcores=2", "-Dyarn.nodemanager.resource.memory-mb=4096")
	said := bobbin(t, c.work, "cluster", "start", "-dir", c.dir).exits(t, 0).stderr.String()
	link := regexp.MustCompile(`(http://[^/\s]+)(/cluster#token=\S+)`).FindStringSubmatch(said)
	if link == nil {
		t.Fatalf("no link in:\n%s", said)
	}
	b := openBrowser(t, link[1])
	b.open(link[2])
	b.shows("h1", "Overview")
	return c, b
}

func (b *browser) signInAs(token string) {
	b.t.Helper()
	b.click("button", "Sign out")
	b.enter("#token", token+"\r")
	b.has(".sign-out", 1)
}

const (
	outcomeBadge = ".title .badge"
	reduceMeter  = `document.querySelector('[aria-label="Reduce progress"]')?.ariaValueNow`
)

func TestInteropUISignsInAndOut(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 1)
	testkit.Equal(t, b.eval("location"), b.origin+"/cluster")
	testkit.Equal(t, b.eval("document.cookie"), "")
	b.shows("main", "No jobs yet", "default", "Leader", c.port("rm1", "port"))
	b.inspect("empty")
	b.open("/")
	b.shows("h1", "Overview")
	b.open("/cluster/nowhere")
	b.shows("h1", "Not found")
	b.inspect("not-found")

	b.allow("status of 401")
	b.open("/cluster/nodes#token=wrong")
	b.shows("main", c.port("nm1", "port")) // a bad link signs no one out
	b.click("button", "Sign out")
	b.enter("#token", "wrong\r")
	b.shows("[role=alert]", "token")
	testkit.Equal(t, b.eval("localStorage.length"), "0")
	b.inspect("sign-in")
	record, secret, err := c.CreateToken(t.Context(), "ada", "user", nil, time.Hour)
	testkit.Must(t, err)
	b.enter("#token", secret+"\r")
	b.shows(".caller", "ada")
	testkit.Must(t, c.RevokeToken(t.Context(), record.ID))
	b.shows("[role=alert]", "revoked")
	b.enter("#token", c.token("ada", "user", "-expires", "1s")+"\r")
	b.shows("[role=alert]", "expired")

	anyone := site{t: t, url: b.origin, token: ""}
	anyone.get("/cluster/app/application_1_0001", 200, "<title>Bobbin")
	anyone.get("/cluster/assets/absent.js", 404)
	response := anyone.open(http.MethodGet, "/cluster", "")
	testkit.Must(t, response.Body.Close())
	testkit.Fails(t, fmt.Errorf("%v", response.Header), "default-src 'none'; script-src 'self';", "frame-ancestors 'none'", "Etag")
}

func TestInteropUISearchesAndPages(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 1)
	s := c.site(named("rm"))
	for i := range 28 {
		id := c.bobbin("run", "-detach", "-name", fmt.Sprintf("%s-%02d", []string{"warp", "weft"}[i%2], i), "--", "sleep", "600").text(t)
		if i > 0 {
			s.answers(http.MethodPut, "/ws/v1/cluster/apps/"+id+"/state", `{"state":"KILLED"}`, 200)
		}
	}
	b.click("a", "See all 28")
	b.shows(".pager", "1–25 of 28")
	b.shows("tbody tr:first-child", "weft-27")
	b.inspect("jobs-paged")
	b.click(".pager a", "Next")
	b.has("tbody tr", 3)
	b.shows("tbody tr:last-child", "warp-00")
	b.enter("[type=search]", "WARP")
	b.has("tbody tr", 14)

	// Refreshes leave focus, and then selection, where they are.
	const elapsed = "document.querySelector('tbody tr:last-child td:last-child').textContent"
	b.until("%s != %q", elapsed, b.eval(elapsed))
	testkit.Equal(t, b.eval("[document.activeElement.value, document.activeElement.selectionStart]"), "WARP,4")
	b.eval("getSelection().selectAllChildren(document.querySelector('tbody a'))")
	c.bobbin("run", "-detach", "-name", "warp-new", "--", "true").text(t)
	b.has("tbody tr", 15)
	testkit.Equal(t, b.eval("getSelection()"), "warp-26")

	b.click(".choices a", "Killed")
	b.has("tbody tr", 13)
	b.do(chromedp.Reload())
	b.has("tbody tr", 13)
	b.enter("[type=search]", "shuttle")
	b.shows("main", "No jobs match")

	b.eval("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
	time.Sleep(time.Second)
	before := b.requestCount()
	time.Sleep(3 * time.Second)
	testkit.Equal(t, b.requestCount(), before)
	b.eval("delete document.hidden && document.dispatchEvent(new Event('visibilitychange'))")
	eventually(t, "a tab that is back in view polls", func() bool { return b.requestCount() > before })
}

func TestInteropUIFollowsAndKillsAJob(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 2)
	testkit.Files{"in": "warp weft\n"}.Write(t, c.work)
	p := c.job("dawdle", "-Dmapreduce.job.reduces=2000", "in", "out").start(t)
	b.open("/cluster/app/" + p.jobID(t))
	b.until("%s > 0", reduceMeter)
	b.do(chromedp.EmulateViewport(1280, 400))
	b.eval("scrollTo(0, 150)")
	b.until("%s > %s", reduceMeter, b.eval(reduceMeter))
	testkit.Equal(t, b.eval("scrollY"), "150")
	b.shows(outcomeBadge, "Running")
	b.inspect("job-running")

	b.click(".title button", "Kill")
	b.click("dialog button", "Cancel")
	b.has("dialog", 0)
	b.until("%s > %s", reduceMeter, b.eval(reduceMeter))
	b.click(".title button", "Kill")
	b.inspect("kill")
	b.click("dialog button", "Kill")
	b.shows(outcomeBadge, "Killed")
	b.has("dialog, .title button", 0)
	p.exits(t, 1, "killed")
}

func TestInteropUIExplainsAFailure(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 1)
	testkit.Files{"in": "warp EXIT\n"}.Write(t, c.work)
	job := c.job("count", "-Dmapreduce.map.maxattempts=2", "in", "out").exits(t, 1).jobID(t)
	attempt := strings.Replace(job, "job", "attempt", 1) + "_m_000000_0"
	b.click("tbody a", "count")
	b.shows(".notice", "Why it failed", "failed 2 times", "last words", "bobbin job -replay "+attempt)
	b.inspect("job-failed")
	b.click(".notice a", "Open the log")
	b.shows(".log", "last words")
	b.inspect("logs")
	b.click(".tabs a", "Attempts")
	b.click("tbody a", "Map 0, attempt 0")
	b.shows(".notice", "last words", "bobbin job -replay "+attempt)
	b.inspect("attempt-failed")

	// A viewer's pages ask for nothing that would be refused, which the console would show.
	c.bobbin("run", "-detach", "-name", "nap", "--", "sleep", "600").text(t)
	b.signInAs(c.token("vera", "viewer"))
	b.shows("main", "Map 0, attempt 0")
	b.has(".notice", 0)
	b.click(".tabs a", "Summary")
	b.shows(".notice", "only to the owner")
	b.has(".tabs a", 2)
	b.inspect("job-viewer")
	for _, tab := range []string{"counters", "settings", "logs"} {
		b.open("/cluster/app/" + job + "/" + tab)
		b.shows("main", "only to the owner")
	}
	b.click(".top a", "Jobs")
	b.click("tbody a", "nap")
	b.shows("main", "Running containers")
	b.has(".title button", 0)

	b.allow("status of 403")
	b.signInAs(c.token("ada", "user"))
	b.shows("h1", "Not allowed")
	b.click(".top a", "Overview")
	b.shows("main", "No jobs yet")
}

func TestInteropUIFollowsAndDownloadsALog(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 1)
	id := c.bobbin("run", "-detach", "--", "sh", "-c", "seq 30000; while sleep 0.2; do date +%s%N; done").text(t)
	b.open("/cluster/app/" + id + "/logs")
	const log = "document.querySelector('.log')"
	const lastLine = log + ".textContent.slice(-20)"
	b.shows(".log", "\n30000\n")
	b.until("%s != %q", lastLine, b.eval(lastLine))
	b.until("%[1]s.scrollHeight - %[1]s.scrollTop - %[1]s.clientHeight < 2 && %[1]s.textContent.length == 64 << 10", log)

	// Scrolled back, it stays as it is.
	b.eval("%s.scrollTop = 100", log)
	const view, clock = "[" + log + ".scrollTop, " + lastLine + "]", "document.querySelector('.facts').textContent"
	before := b.eval(view)
	b.until("%s != %q", clock, b.eval(clock))
	testkit.Equal(t, b.eval(view), before)

	b.allow("a request went to blob:" + b.origin)
	folder := t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	testkit.Must(t, err)
	b.click("button", "Download")
	eventually(t, "the whole log is saved", func() bool {
		saved, _ := filepath.Glob(filepath.Join(folder, "*.stdout.txt"))
		return len(saved) == 1 && strings.HasPrefix(readFile(t, saved[0]), "1\n2\n")
	})
}

func TestInteropUIKeepsUsersTextAsText(t *testing.T) {
	t.Parallel()
	const tag = "<img/src=x/onerror=window.ran=1>"
	const markup = `"><script>window.ran=1</script>` + tag
	c, b := signedIn(t, 1, 1)
	inert := func(selector, text string) {
		t.Helper()
		b.shows(selector, text)
		testkit.Equal(t, b.eval("[window.ran, document.querySelectorAll('body img, body script').length]"), ",0")
	}
	testkit.Files{"in": tag + " " + tag + "\n"}.Write(t, c.work)
	job := c.job("count", "-Dmapreduce.job.name="+markup, "-Dmy.tint="+markup, "in", "out").exits(t, 0).jobID(t)
	inert("tbody", markup)
	b.open("/cluster/app/" + job)
	inert("h1", markup)
	inert(`[aria-label="Largest key groups"]`, tag)
	b.inspect("markup")
	b.click(".tabs a", "Settings")
	inert("tbody", "my.tint"+markup)

	id := c.bobbin("run", "-detach", "--", "sh", "-c", `echo "$0"; sleep 600`, markup).text(t)
	b.open("/cluster/app/" + id + "/logs")
	inert(".log", markup)
	c.site(named("rm")).answers(http.MethodPut, "/ws/v1/cluster/apps/"+id+"/state", fmt.Sprintf(`{"state":"KILLED","diagnostics":%q}`, markup), 200)
	b.click(".tabs a", "Summary")
	inert(".notice", markup)
}

// otherSite tries what a page can: calls with and without a preflight, a form, and a frame in which to have Kill clicked.
const otherSite = `<!doctype html>
<iframe name="sink"></iframe>
<form method="post" enctype="multipart/form-data" action="%[1]s/ws/v1/bobbin/jobs" target="sink"><input name="job" value="wordcount"></form>
<iframe name="framed"></iframe>
<script>
const loaded = (name) => new Promise((resolve) => document.querySelector('[name=' + name + ']').onload = resolve);
onload = async () => {
  const form = document.forms[0], state = '%[1]s/ws/v1/cluster/apps/%[2]s/state', body = '{"state":"KILLED"}';
  const tries = [
    fetch(state, {method: 'PUT', body, credentials: 'include'}),
    fetch(state, {method: 'POST', body, credentials: 'include', mode: 'no-cors'}),
    fetch(form.action, {method: 'POST', body: new FormData(form), credentials: 'include', mode: 'no-cors'}),
    loaded('sink'), loaded('framed'),
  ];
  form.submit();
  document.querySelector('[name=framed]').src = '%[1]s/cluster/app/%[2]s';
  await Promise.allSettled(tries);
  document.title = 'tried';
};
</script>`

func TestInteropUIIgnoresOtherSites(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 1, 1)
	id := c.bobbin("run", "-detach", "--", "sleep", "600").text(t)
	b.shows("tbody .badge", "Running")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, otherSite, b.origin, id) }))
	defer server.Close()
	other := b.tab(server.URL)
	messages := chromedp.Console(other.ctx)
	other.open("/")
	other.until("document.title == 'tried'")
	for m, err := range messages {
		if testkit.Must(t, err); strings.Contains(m.Text, "frame-ancestors") {
			break
		}
	}
	testkit.Equal(t, other.eval("localStorage.length"), "0")
	testkit.Equal(t, c.site(named("rm")).fields("/ws/v1/cluster/apps", "apps.app", "#", "0.state"), "1 RUNNING")
}

func TestInteropUIOutlastsALostMajority(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 3, 1)
	b.allow("status of 503")
	c.kill(func(d localcluster.Daemon) bool { return d.Role == "resourcemanager" && d.URL != b.origin })
	b.shows(".banner", "The cluster is unavailable")
	b.shows("h1", "Overview")
	b.inspect("no-leader")
	c.start()
	b.has(".banner p", 0)
}

// skewedText has words whose frequencies fall off as those of prose do.
func skewedText(words int) string {
	common := strings.Fields("the of and to a in is that for it with as was on by")
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.3, 1, 50000)
	var text []byte
	for i := range words {
		if rank := int(ranks.Uint64()); rank < len(common) {
			text = append(text, common[rank]...)
		} else {
			text = fmt.Appendf(text, "w%d", rank)
		}
		text = append(text, "           \n"[i%12])
	}
	return string(text)
}

func TestInteropUIShowsEveryPage(t *testing.T) {
	t.Parallel()
	c, b := signedIn(t, 3, 3)
	testkit.Files{"in/text": skewedText(24_000_000), "in/with-retry": "ONCE\n", "small": "warp weft\n"}.Write(t, c.work)
	job := c.job("count", "-Dmapreduce.job.name=Nightly word frequencies", "-Dmapred.max.split.size=2000000", "-Dmapreduce.job.reduces=12",
		"-Dmarker="+filepath.Join(c.work, "marker"), "in", "out").exits(t, 0).jobID(t)
	c.bobbin("run", "-name", "Check mounts", "--", "sh", "-c", "echo no such mount >&2; exit 2").exits(t, 2)
	c.bobbin("run", "-detach", "-name", "Resize images", "-n", "3", "--", "sleep", "600").text(t)
	c.driver("wordcount", filepath.Join(c.work, "small"), filepath.Join(c.work, "counted"))

	b.has(`[aria-label="Latest jobs"] .badge.good`, 3)
	b.inspect("overview")
	b.click(".top a", "Nodes")
	b.shows(".nodes tbody", "Memory: ", "CPU: ")
	b.has(".nodes tbody tr", 3)
	b.inspect("nodes")
	b.enter("[type=search]", c.port("nm2", "port"))
	b.has(".nodes tbody tr", 1)
	for _, app := range []struct{ name, row, text string }{
		{"command", "Resize images", "Running containers"}, {"command-failed", "Check mounts", "Why it failed"}, {"driver", "Driver", "MapReduce"},
	} {
		b.click(".top a", "Jobs")
		b.shows("h1", "Jobs")
		b.eval("[...document.querySelectorAll('tbody tr')].find(e => e.textContent.includes(%q)).querySelector('a').click()", app.row)
		b.shows(".tab", app.text)
		b.inspect(app.name)
	}

	b.open("/cluster/app/" + job)
	b.shows("main", "1 failed", "12 of 12 tasks", "times the mean")
	b.shows(`[aria-label="Largest key groups"] tbody tr:first-child`, "the")
	b.has(".timeline rect.reduce.succeeded", 12)
	b.has(".timeline rect.failed", 1)
	b.has(".skew rect", 12)
	b.inspect("job")
	b.click(".tabs a", "Counters")
	b.shows(".counters", "Map output records", "24,000,001")
	b.inspect("counters")
	b.click(".tabs a", "Settings")
	b.shows("tbody", "mapreduce.job.reduces12")
	b.inspect("settings")
	b.click(".tabs a", "Attempts")
	b.shows("tbody", "the first failure")
	b.inspect("attempts")
	b.click(".choices a", "Reduces")
	b.shows("tbody tr:first-child", "Reduce 0")
	b.click("tbody a", "Reduce 3")
	b.shows("main", "Time by stage", "Reduce input records")
	b.inspect("attempt")
}

// driver runs a built-in job through the REST API, which starts a driver for it.
func (c *cluster) driver(job string, args ...string) {
	s := c.site(named("rm"))
	curl := []string{"-sSf", "--noproxy", "*", "-H", "Authorization: Bearer " + s.token, "-F", "job=" + job, s.url + "/ws/v1/bobbin/jobs"}
	for _, arg := range args {
		curl = append(curl, "-F", "arg="+arg)
	}
	command(c.t, c.work, "curl", curl...).exits(c.t, 0)
}

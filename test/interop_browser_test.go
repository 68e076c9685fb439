//go:build interop && linux

package test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "write PNGs of the web UI's pages to this `folder`")

// A browser is a tab of headless Chromium. Its test fails if a page logs an error, or asks anything of another origin.
type browser struct {
	t      *testing.T
	ctx    context.Context
	origin string

	mu       sync.Mutex
	problems []string
	// allowed are phrases of the problems that the test provokes.
	allowed  []string
	requests int
}

func openBrowser(t *testing.T, origin string) *browser {
	path, err := exec.LookPath("chromium")
	testkit.Must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx, origin: origin}
	t.Cleanup(func() {
		closeTab()
		quit()
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, problem := range b.problems {
			t.Error(problem)
		}
	})
	testkit.Must(t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*cdpnetwork.EventRequestWillBeSent); ok {
			b.sent(sent.Request.URL)
		}
	}))
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" || m.Type == "warning") {
				b.report(fmt.Sprintf("the console says %q, of %s", m.Text, m.URL))
			}
		}
	}()
	return b
}

func (b *browser) sent(url string) {
	if !strings.HasPrefix(url, b.origin+"/") {
		b.report("a request went to " + url)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
}

func (b *browser) requestCount() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.requests
}

func (b *browser) report(problem string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.ContainsFunc(b.allowed, func(phrase string) bool { return strings.Contains(problem, phrase) }) {
		b.problems = append(b.problems, problem)
	}
}

func (b *browser) allow(phrases ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.allowed = append(b.allowed, phrases...)
}

// tab opens another tab of the same browser, whose console and requests are not checked.
func (b *browser) tab(origin string) *browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	return &browser{t: b.t, ctx: ctx, origin: origin}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin + path))
}

// eval returns an expression's value as a string.
func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+fmt.Sprintf(format, args...)+").then(String)", chromedp.EvalAwaitPromise))
	testkit.Must(b.t, err)
	return value
}

// until waits for an expression to be true.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); b.eval("!!("+format+")", args...) != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("timed out waiting for %s; %s has:\n%s", fmt.Sprintf(format, args...), b.eval("location"), b.eval("document.body.innerText"))
		}
	}
}

// shows waits for an element to have each phrase as text.
func (b *browser) shows(selector string, phrases ...string) {
	b.t.Helper()
	for _, phrase := range phrases {
		b.until("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, phrase)
	}
}

func (b *browser) has(selector string, n int) {
	b.t.Helper()
	b.until("document.querySelectorAll(%q).length == %d", selector, n)
}

// click uses the mouse on the first element that has some text.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.shows(selector, text)
	b.do(chromedp.Click(chromedp.JSPath(fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q))", selector, text))))
}

func (b *browser) enter(selector, keys string) {
	b.t.Helper()
	b.has(selector, 1)
	b.eval("document.querySelector(%q).select()", selector)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// inspect checks that the page fits a wide and a narrow window, and if asked takes its pictures.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		const overflowing = "[document.documentElement, ...document.querySelectorAll('.card, .scroll, .tile, .tabs, dialog')].filter(e => e.scrollWidth > e.clientWidth)"
		if parts := b.eval(overflowing + ".map(e => e.tagName + '.' + e.className)"); parts != "" {
			b.t.Errorf("%s overflows at %d px: %s", name, width, parts)
		}
		if *screenshots == "" {
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
			})
			testkit.Must(b.t, err)
			png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			testkit.Must(b.t, err)
			testkit.Must(b.t, os.MkdirAll(*screenshots, 0o777))
			testkit.Must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), png, 0o666))
		}
	}
}

package daemon

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browserPatience is how long a test waits for any one thing.
const browserPatience = time.Minute

// reader is a way to use the pages.
type reader struct {
	name          string
	width, height int64
	scripts       bool
	// keyboard reaches each control with Tab, and never uses the mouse.
	keyboard bool
}

var (
	desktop  = reader{name: "desktop", width: 1280, height: 720, scripts: true}
	phone    = reader{name: "phone", width: 360, height: 640, scripts: true}
	keyboard = reader{name: "keyboard-no-scripts", width: 1280, height: 720, keyboard: true}
)

// browser is a tab of headless Chromium that can reach only loopback.
type browser struct {
	reader
	t   *testing.T
	tab context.Context
}

func startChromium(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("there is no browser: %v", err)
	}
	succeed(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*browserPatience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Without this, Chromium drops the input that comes before a page's first frame.
		chromedp.Flag("allow-pre-commit-input", true))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	succeed(t, chromedp.Do(ctx))
	return ctx
}

// openTab fails the test if a script throws, or a page breaks its content security policy.
func openTab(chromium context.Context, t *testing.T, r reader) browser {
	tab, closeTab := chromedp.NewContext(chromium)
	messages, ended := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return // The tab is closed.
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the console says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-ended
	})
	b := browser{r, t, tab}
	b.do(chromedp.EmulateViewport(r.width, r.height))
	_, err := chromedp.Call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	succeed(t, err)
	_, err = chromedp.Call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !r.scripts})
	succeed(t, err)
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, browserPatience)
	defer cancel()
	succeed(b.t, chromedp.Do(ctx, actions...))
}

func tryScript[T any](b browser, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.tab, browserPatience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// evaluate works even where the page's own scripts are off.
func evaluate[T any](b browser, format string, args ...any) T {
	b.t.Helper()
	value, err := tryScript[T](b, fmt.Sprintf(format, args...))
	succeed(b.t, err)
	return value
}

// await polls until the check has no complaint.
func (b browser) await(check func() (complaint string)) {
	b.t.Helper()
	deadline := time.Now().Add(browserPatience)
	for complaint := check(); complaint != ""; complaint = check() {
		if time.Now().After(deadline) {
			b.t.Fatal(complaint)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// awaitTrue allows for errors, since a script fails while one page gives way to the next.
func (b browser) awaitTrue(format string, args ...any) {
	b.t.Helper()
	script := fmt.Sprintf(format, args...)
	b.await(func() string {
		if holds, err := tryScript[bool](b, script); err != nil || !holds {
			return fmt.Sprintf("%s stays false (%v)", script, err)
		}
		return ""
	})
}

// leave does something that loads another page, waits for that, and checks that it fits the screen.
func (b browser) leave(act func()) {
	b.t.Helper()
	mark := evaluate[string](b, `window.mark = String(Math.random())`)
	act()
	// A page scrolls when it gives the focus, which it does only after it has loaded.
	b.awaitTrue(`window.mark !== %q && document.readyState === "complete" && !document.querySelector("[autofocus]:not(:focus)")`, mark)
	boxes := "html"
	if b.reader != phone {
		boxes += ", .scroll"
	}
	if evaluate[bool](b, `[...document.querySelectorAll(%q)].some(e => e.scrollWidth > e.clientWidth)`, boxes) {
		b.t.Errorf("%.300s is cut off on the right", b.url())
	}
}

func (b browser) url() string { return evaluate[string](b, "location.href") }

// navigate ignores a script's error, since the new page may cut off its reply.
func (b browser) navigate(script string) {
	b.t.Helper()
	b.leave(func() { _, _ = tryScript[chromedp.Void](b, script) })
}

func (b browser) open(url string) {
	b.t.Helper()
	b.navigate(fmt.Sprintf("location.assign(%q)", url))
}

func (b browser) reload() {
	b.t.Helper()
	b.navigate("location.reload()")
}

func (b browser) back() {
	b.t.Helper()
	b.navigate("history.back()")
}

// element is a script that finds the first match of a selector that has a text, or with "" any text.
func element(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => ["", e.textContent].includes(%q))`, selector, text)
}

// tabTo moves the focus, forwards or backwards.
func (b browser) tabTo(target string) {
	b.t.Helper()
	for range 10 {
		steps := evaluate[int](b, `{
			const stops = [...document.querySelectorAll("a, input, select, button")].filter(e => e.checkVisibility());
			if (!stops.includes(document.activeElement)) stops[0].focus();
			stops.indexOf(%s) - stops.indexOf(document.activeElement);
		}`, target)
		switch {
		case steps > 0:
			b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, steps)))
		case steps < 0:
			b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, -steps), chromedp.KeyModifiers(chromedp.ModifierShift)))
		default:
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", target)
}

// press clicks an element or, by keyboard, gives it a key.
func (b browser) press(target, key string) {
	b.t.Helper()
	if !evaluate[bool](b, "Boolean(%s?.checkVisibility())", target) {
		b.t.Fatalf("%s does not show %s", b.url(), target)
	}
	if b.keyboard {
		b.tabTo(target)
		b.do(chromedp.KeyEvent(key))
		return
	}
	at := evaluate[[2]float64](b, `{
		const target = %s;
		target.scrollIntoView({block: "center", inline: "center"});
		const box = target.getClientRects()[0];
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, target)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// follow takes the link with a text, or with "" the first, within a part of the page.
func (b browser) follow(within, text string) {
	b.t.Helper()
	b.leave(func() { b.press(element(within+" a", text), kb.Enter) })
}

func (b browser) showControls() {
	b.t.Helper()
	const shown = `document.querySelector("form").checkVisibility()`
	if !evaluate[bool](b, shown) {
		b.press(element(".jump", "Controls"), kb.Enter)
		b.awaitTrue(shown)
	}
}

func (b browser) tick(selector string) {
	b.t.Helper()
	b.showControls()
	b.press(element(selector, ""), " ")
}

// fill replaces the text of a field, or picks from a menu.
func (b browser) fill(name, value string) {
	b.t.Helper()
	b.showControls()
	field := fmt.Sprintf(`document.querySelector("form").elements[%q]`, name)
	if b.keyboard {
		b.tabTo(field)
	}
	if evaluate[string](b, "%s.focus(), document.activeElement.type", field) == "select-one" {
		evaluate[string](b, "%s.value = %q", field, value)
		return
	}
	evaluate[bool](b, "%s.select(), true", field)
	b.do(chromedp.KeyEvent(kb.Backspace))
	_, err := chromedp.Call(b.tab, input.InsertText, input.InsertTextParams{Text: value})
	succeed(b.t, err)
}

// apply fills in fields, given as names and values in turn, and sends the form.
func (b browser) apply(fields ...string) {
	b.t.Helper()
	b.showControls()
	for field := range slices.Chunk(fields, 2) {
		b.fill(field[0], field[1])
	}
	b.leave(func() { b.press(element("form button", ""), kb.Enter) })
}

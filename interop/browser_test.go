//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

// A browser is a page in Chromium.
type browser struct {
	*peers.Chromium
	t *testing.T
}

func startBrowser(t *testing.T) browser {
	chromium, err := peers.StartChromium(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(chromium.Close)
	b := browser{chromium, t}
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.do(domain+".enable", nil)
	}
	b.resize(1280, 900, "light")
	return b
}

func (b browser) do(method string, params map[string]any) {
	b.t.Helper()
	require.NoError(b.t, b.Call(method, params, nil))
}

// resize also stills the animation, which a machine with no GPU draws slowly.
func (b browser) resize(width, height int, scheme string) {
	b.do("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	b.do("Emulation.setEmulatedMedia", map[string]any{"features": []map[string]string{
		{"name": "prefers-color-scheme", "value": scheme}, {"name": "prefers-reduced-motion", "value": "reduce"},
	}})
}

func (b browser) open(url string) { b.do("Page.navigate", map[string]any{"url": url}) }

// eval returns the value of an expression as text, or what it threw.
func (b browser) eval(format string, args ...any) string {
	b.t.Helper()
	var out struct {
		Result struct{ Value, Description string }
	}
	require.NoError(b.t, b.Call("Runtime.evaluate", map[string]any{"expression": "String(" + fmt.Sprintf(format, args...) + ")"}, &out))
	return out.Result.Value + out.Result.Description
}

// sees waits until the visible text of the elements that a selector finds, with single spaces, matches.
func (b browser) sees(selector, pattern string) {
	b.t.Helper()
	b.awaits(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent).join(' ')`, selector), pattern)
}

func (b browser) awaits(expression, pattern string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		text := strings.Join(strings.Fields(b.eval("%s", expression)), " ")
		if regexp.MustCompile(pattern).MatchString(text) {
			return
		}
		require.True(b.t, time.Now().Before(deadline), "%s is %q, not %s\n%s", expression, text, pattern, b.complaints())
	}
}

// complaints lists the page's exceptions and log entries, which include what its content policy has blocked.
func (b browser) complaints() (all []string) {
	for _, e := range b.Events {
		if e.Method == "Runtime.exceptionThrown" || e.Method == "Runtime.consoleAPICalled" || e.Method == "Log.entryAdded" {
			all = append(all, string(e.Params))
		}
	}
	return all
}

func (b browser) requested() (urls []string) {
	for _, e := range b.Events {
		if e.Method == "Network.requestWillBeSent" {
			var sent struct{ Request struct{ URL string } }
			require.NoError(b.t, json.Unmarshal(e.Params, &sent))
			urls = append(urls, sent.Request.URL)
		}
	}
	return urls
}

// look checks that the page fits its window's width, and saves a picture if ASOF_SCREENSHOTS names a directory.
func (b browser) look(name string) {
	b.t.Helper()
	if dir := os.Getenv("ASOF_SCREENSHOTS"); dir != "" {
		var shot struct{ Data []byte }
		require.NoError(b.t, b.Call("Page.captureScreenshot", nil, &shot))
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o600))
	}
	require.Equal(b.t, "true", b.eval("document.documentElement.scrollWidth <= innerWidth"), "%s is wider than its window", name)
}

package budget

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const mebibyte = 1 << 20

func take(t *testing.T, b *Budget, bytes int) *Account {
	t.Helper()
	_, account := b.Open(t.Context())
	start := time.Now()
	if err := account.Take(bytes); err != nil || time.Since(start) > 0 {
		t.Fatalf("taking %d bytes gave %v after %v", bytes, err, time.Since(start))
	}
	return account
}

func wantRefusal(t *testing.T, b *Budget, bytes int, phrase string) {
	t.Helper()
	_, account := b.Open(t.Context())
	defer account.Close()
	if err := account.Take(bytes); fault.ReasonOf(err) != fault.LimitExceeded || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want a refusal that says %q", err, phrase)
	}
}

func TestLargeReadsWaitAndSmallOnesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(256*mebibyte, time.Minute)
		wantRefusal(t, b, 193*mebibyte, "192 MiB")
		pooled, overdrawn := take(t, b, 56*mebibyte), take(t, b, 192*mebibyte)
		take(t, b, mebibyte).Close()
		wantRefusal(t, b, 8*mebibyte, "try again")

		time.AfterFunc(time.Second, overdrawn.Close)
		if err := pooled.Take(100 * mebibyte); err != nil {
			t.Fatal(err)
		}
		pooled.Close()
		if b.drawn != 0 || b.overdrawn != nil {
			t.Errorf("%d bytes and the account %p are left", b.drawn, b.overdrawn)
		}
	})
}

func TestViewsThatLingerHoldUpLargeReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(256*mebibyte, time.Minute)
		take(t, b, 192*mebibyte)
		view := take(t, b, 0)
		view.Pin(100 * mebibyte)
		take(t, b, 8*mebibyte).Close()
		time.Sleep(2 * lingerAfter)
		wantRefusal(t, b, 8*mebibyte, "try again")
		view.Close()
		take(t, b, 8*mebibyte)
	})
}

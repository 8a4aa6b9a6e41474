package state

import "testing"

func TestPastAMillionRequestIDsTheOldestLastTwoMinutes(t *testing.T) {
	r := newRequests()
	for i := range uint64(keptRequests + 1) {
		r.add(request{digest: digestOf(i, "")})
	}
	has := func(i uint64) bool {
		repeat, err := r.check(request{digest: digestOf(i, "")}, "")
		if err != nil {
			t.Fatal(err)
		}
		return repeat
	}
	r.Trim(120_000)
	if !has(0) {
		t.Error("the oldest id went within two minutes")
	}
	r.Trim(120_001)
	if has(0) || !has(1) {
		t.Error("trim should drop the oldest id, and only that")
	}
}

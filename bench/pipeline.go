package main

// pipeline sends requests 0 to n-1, with at most inFlight of them awaiting their replies. Both
// summaryd and Redis are driven by it. If a request cannot be sent, receive must fail too.
func pipeline(n int, send func(i int) error, receive func() error) error {
	window, failed, sent := make(chan struct{}, inFlight), make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < n && err == nil; i++ {
			select {
			case window <- struct{}{}:
				err = send(i)
			case <-failed:
				return
			}
		}
		sent <- err
	}()
	for range n {
		if err := receive(); err != nil {
			close(failed)
			return err
		}
		<-window
	}
	return <-sent
}

package cli

import "errors"

var errNoService = errors.New("this build has no embedded service")

// connectToDirectory runs the service in this process, on the directory that --data names.
func (a *app) connectToDirectory() (*connection, error) { return nil, errNoService }

// connectInMemory runs the service in this process, keeping nothing.
func (a *app) connectInMemory() (*connection, error) { return nil, errNoService }

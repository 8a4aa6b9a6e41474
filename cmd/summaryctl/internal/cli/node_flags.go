package cli

import "github.com/spf13/pflag"

// nodeFlags say which nodes a read covers.
type nodeFlags struct {
	flags          *pflag.FlagSet
	cluster, local bool
}

func (f *nodeFlags) addTo(flags *pflag.FlagSet) {
	f.flags = flags
	flags.BoolVar(&f.local, "local", false, "cover only the node that is asked, not its peers (on NATS, no node has rows of its own)")
	flags.BoolVar(&f.cluster, "cluster", true, "cover the server's peers too")
	flags.Lookup("cluster").Hidden = true
}

// coversPeers is false for a command that does not have the flags.
func (f *nodeFlags) coversPeers() (bool, error) {
	if f.local && f.cluster && f.flags.Changed("cluster") {
		return false, usagef("give --local or --cluster, not both")
	}
	return f.cluster && !f.local, nil
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/pflag"
)

// profileFlags ask for a Go profile of the command.
type profileFlags struct {
	kind, path string
}

func (f *profileFlags) add(flags *pflag.FlagSet) {
	section(flags, "Profiling", func(fs *pflag.FlagSet) {
		choiceVar(fs, &f.kind, "profile", "Write a pprof profile of this kind",
			"none", "cpu", "heap", "goroutine", "threadcreate", "block", "mutex")
		fs.StringVar(&f.path, "profile-output", "profile.pprof", "Write the profile to this `file`")
	})
}

func (f *profileFlags) during(run func() error) error {
	if f.kind == "none" {
		return run()
	}
	file, err := os.Create(f.path)
	if err != nil {
		return fmt.Errorf("--profile-output: %w", err)
	}
	defer file.Close()
	switch f.kind {
	case "cpu":
		if err := pprof.StartCPUProfile(file); err != nil {
			return fmt.Errorf("--profile: %w", err)
		}
		defer pprof.StopCPUProfile()
		return run()
	case "block":
		runtime.SetBlockProfileRate(1)
	case "mutex":
		runtime.SetMutexProfileFraction(1)
	}
	err = run()
	// A heap profile is only as recent as the last collection.
	runtime.GC()
	return errors.Join(err, pprof.Lookup(f.kind).WriteTo(file, 0))
}

package config

import "slices"

// WithMasksOf returns a Config that also hides what the others hide.
func (c *Config) WithMasksOf(others []*Config) *Config {
	joined := *c
	for _, other := range others {
		joined.masks = slices.Concat(joined.masks, other.masks)
	}
	return &joined
}

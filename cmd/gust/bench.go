package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cmd/gust/internal/measure"
)

// benchRecord is the JSON form of a measurement. Its keys never change.
type benchRecord struct {
	Device  string           `json:"device"`
	Name    string           `json:"name"`
	Results []measure.Result `json:"results"`
}

func benchCommand() *cobra.Command {
	var asJSON bool
	var device string
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure this machine's latencies and bandwidths",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dev, err := gust.Open(device)
			if err != nil {
				return err
			}
			defer dev.Close()
			results, err := measure.Device(cmd.Context(), dev)
			if err != nil {
				return err
			}
			w := cmd.OutOrStdout()
			if asJSON {
				return json.NewEncoder(w).Encode(benchRecord{dev.Info().ID, dev.Info().Name, results})
			}
			fmt.Fprintf(w, "%s, %s\n", dev.Info().ID, dev.Info().Name)
			for _, r := range results {
				fmt.Fprintf(w, "%-34s %9.1f %s\n", r.Name, r.Value, r.Unit)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	cmd.Flags().StringVar(&device, "device", "any", "the `NAME` from gust devices; any is $GUST_DEVICE, else the best")
	return cmd
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust"
)

// deviceRecord is the JSON form of a device. Its keys never change.
type deviceRecord struct {
	ID              string `json:"id"`
	Name            string `json:"name"`
	Memory          int64  `json:"memory_bytes"`
	Capability      string `json:"compute_capability"`
	Multiprocessors int    `json:"multiprocessors"`
}

func devicesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the devices that can be used",
		Long:  "List the devices that can be used. If a GPU is missing, gust doctor says why.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return listDevices(cmd.OutOrStdout(), asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list")
	return cmd
}

func listDevices(w io.Writer, asJSON bool) error {
	var records []deviceRecord
	for _, info := range gust.Devices() {
		records = append(records, deviceRecord{info.ID, info.Name, info.Memory, info.Architecture, info.Multiprocessors})
	}
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(records)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tNAME\tMEMORY\tCAPABILITY\tMULTIPROCESSORS")
	for _, r := range records {
		fmt.Fprintf(table, "%s\t%s\t%.1f GiB\t%s\t%d\n", r.ID, r.Name, float64(r.Memory)/(1<<30), r.Capability, r.Multiprocessors)
	}
	return table.Flush()
}

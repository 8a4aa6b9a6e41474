package main

import (
	"fmt"
	"slices"
	"strings"
)

const mebibyte = 1 << 20

func printHeader(titles ...string) {
	fmt.Println()
	printRow(titles...)
	printRow(slices.Repeat([]string{"---"}, len(titles))...)
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func formatRate(perSecond float64) string {
	if perSecond < 1e6 {
		return fmt.Sprintf("%.1f k/s", perSecond/1e3)
	}
	return fmt.Sprintf("%.1f M/s", perSecond/1e6)
}

func formatSeconds(seconds float64) string {
	if seconds < 0.9995 {
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func formatBytes(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/mebibyte) }

func yesOrNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

package main

import (
	"fmt"
	"html"
	"io"
	"math"
	"slices"
)

// The chart's measures, in pixels.
const (
	chartWidth, rowHeight = 760, 22
	plotLeft, plotRight   = 270, 700
	plotTop               = 56
)

// chart draws each ratio as a bar from 1, on an axis of doublings, with its spread and its target.
func chart(out io.Writer, results []result) {
	low, high := -1.0, 1.0
	for _, r := range results {
		all := append(r.ratios(), r.target)
		low, high = min(low, math.Floor(math.Log2(slices.Min(all)))), max(high, math.Ceil(math.Log2(slices.Max(all))))
	}
	x := func(ratio float64) float64 { return plotLeft + (math.Log2(ratio)-low)/(high-low)*(plotRight-plotLeft) }
	line := func(x1, y1, x2, y2 float64, color string, width int) {
		fmt.Fprintf(out, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" stroke-width="%d"/>`+"\n", x1, y1, x2, y2, color, width)
	}
	text := func(x, y float64, anchor, words string) {
		fmt.Fprintf(out, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n", x, y+4, anchor, html.EscapeString(words))
	}
	const ink, grid, met, missed = "#1f2328", "#d8dee4", "#4c9be8", "#e8833a"
	bottom := float64(plotTop + rowHeight*len(results))

	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" font-family="sans-serif" font-size="12" fill="%[3]s">`+"\n",
		chartWidth, bottom+12, ink)
	fmt.Fprintln(out, `<rect width="100%" height="100%" fill="#fff"/>`)
	text(12, 16, "start", "Time over the yardstick's: left is faster. The line is the spread, the tick the target; orange misses it.")
	for power := low; power <= high; power++ {
		ratio, label := math.Exp2(power), fmt.Sprint(math.Exp2(power))
		if power < 0 {
			label = fmt.Sprint("1/", math.Exp2(-power))
		}
		line(x(ratio), plotTop-4, x(ratio), bottom, grid, 1)
		text(x(ratio), plotTop-14, "middle", label)
	}
	for i, r := range results {
		y, color := plotTop+rowHeight*(float64(i)+0.5), met
		if r.ratio() > r.target {
			color = missed
		}
		text(plotLeft-12, y, "end", fmt.Sprintf("%s (%s)", r.name, r.yardstick.title))
		line(x(1), y, x(r.ratio()), y, color, 12)
		line(x(slices.Min(r.ratios())), y, x(slices.Max(r.ratios())), y, ink, 1)
		line(x(r.target), y-8, x(r.target), y+8, ink, 2)
		text(chartWidth-12, y, "end", fmt.Sprintf("%.2f", r.ratio()))
	}
	fmt.Fprintln(out, "</svg>")
}

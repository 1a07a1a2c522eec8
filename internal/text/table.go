package text

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// Column heads a column of a [Table]. Figures are aligned right.
type Column struct {
	Title string
	Left  bool
	// Optional columns are left out, last first, while the table is too wide.
	Optional bool
}

// Table is rows of cells under titles. A column with no cells is left out, and the first column loses the start
// of its longest cells if the table does not fit otherwise.
type Table struct {
	Columns []Column
	rows    [][]string
}

// Add appends a row with one cell for each column.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Printable(cell)
	}
	t.rows = append(t.rows, row)
}

// String lays the table out within [Columns].
func (t *Table) String() string {
	widths, gap := t.fit()
	titles := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		titles[i] = column.Title
	}
	var b strings.Builder
	for _, row := range slices.Concat([][]string{titles}, t.rows) {
		var cells []string
		for i, cell := range row {
			if widths[i] > 0 {
				cells = append(cells, pad(tail(cell, widths[i]), widths[i], t.Columns[i].Left))
			}
		}
		if line := strings.TrimRight(strings.Join(cells, strings.Repeat(" ", gap)), " "); line != "" {
			b.WriteString(line + "\n")
		}
	}
	return b.String()
}

// fit returns each column's width, 0 if it is left out, and the gap between columns.
func (t *Table) fit() (widths []int, gap int) {
	widths, gap = make([]int, len(t.Columns)), 2
	for i, column := range t.Columns {
		for _, row := range t.rows {
			if row[i] != "" {
				widths[i] = max(widths[i], uniseg.StringWidth(row[i]), uniseg.StringWidth(column.Title))
			}
		}
	}
	excess := func() int {
		total := -gap
		for _, width := range widths {
			if width > 0 {
				total += gap + width
			}
		}
		return total - Columns
	}
	for i, column := range slices.Backward(t.Columns) {
		if column.Optional && excess() > 0 {
			widths[i] = 0
		}
	}
	if excess() > 0 {
		gap = 1
	}
	if over := excess(); over > 0 {
		const narrowest = 8
		widths[0] = max(widths[0]-over, narrowest)
	}
	return widths, gap
}

// tail shortens from the front, since a location ends in its line number.
func tail(s string, width int) string {
	left := uniseg.StringWidth(s)
	if left <= width {
		return s
	}
	for left >= width {
		var dropped int
		_, s, dropped, _ = uniseg.FirstGraphemeClusterInString(s, -1)
		left -= dropped
	}
	return "…" + s
}

func pad(s string, width int, left bool) string {
	spaces := strings.Repeat(" ", max(width-uniseg.StringWidth(s), 0))
	if left {
		return s + spaces
	}
	return spaces + s
}

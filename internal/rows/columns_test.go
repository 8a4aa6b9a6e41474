package rows

import "testing"

func TestAlignedColumns(t *testing.T) {
	const disks = "Filesystem   Size  Use% Mounted on\n/dev/sda1     120   40% /\ntmpfs           8    1% /run/old disk\n"
	const tasks = "VSZ RSS COMMAND\n 10  12 sh -c x\n1234567 40960 big\n  5   7 sleep 5\n"
	const towns = "town       note   n\n---------  ----  --\nSan José          5\nBonn       old   12\n"
	checkCases(t, oneBlock, []fileCase{
		{"f", disks, with("format=columns", "value=size"), "120|8"},
		{"f", disks, with("format=columns", "item=mounted on"), "/|/run/old disk"},
		{"f", tasks, with("format=columns", "value=rss"), "12|40960|7"},
		{"f", tasks, with("format=columns", "item=command"), "sh -c x|big|sleep 5"},
		{"f", "  7 a.go\n 12 b.go\n 19 total\n", with("format=columns", "no-header=true", "value=1"), "7|12"},
		{"f", "procs ---memory---\n r   free\n 1    640\n12     80\n", with("format=columns", "value=free"), "640|80"},
		{"f", "Towns in May\n\n" + towns, with("format=columns", "value=n"), "5|12"},
		{"f", "who what\nn   5\nm   6\n", with("format=columns", "item=n"), `!there is no column "n"`},
		{"f", towns, with("format=columns", "item=town"), "San José|Bonn"},
		{"f", towns, with("format=columns", "value=n"), "5|12"},
		{"f", "a b\n1000 2\n3\t4\n", with("format=columns", "value=b"), "2|4"},
		{"f", "301 640\n4 1280\n", with("format=columns", "no-header=true", "value=2"), "640|1280"},
		{"f", "a b\n1000 2\n10 20 30\n", with("format=columns", "value=b"), "2!f:3: the row's words neither line up"},
	})
}

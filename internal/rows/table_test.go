package rows

import (
	"strings"
	"testing"
)

func TestTablesThatCouldBeMisread(t *testing.T) {
	n, who := with("value=n"), with("item=who")
	checkCases(t, oneBlock, []fileCase{
		{"f.tsv", "who\tn\nx\t5\n\"Long pipe\t1\ntap\t2\nhose 3\"\t4\n", n, "!f.tsv:3: a quote here and one below"},
		{"f.tsv", "who\tn\n\"two\nlines\"\t4\n", who, "two\nlines"},
		{"f.txt", "\ufeffeve\nkim\n\ufeffeve\n", with("item="), "eve|kim|eve"},
		{"f.csv", "\ufeff\"who\",n\neve,1\n\ufeff\"who\",n\nkim,2\n", who, "eve|kim"},
		{"f.jsonl", "\ufeff{\"n\":1}\n\ufeff{\"n\":2}\n", n, "1|2"},
		{"f.csv", "who,url\neve,/x\nURL,Who\n/y,eve\n", who, "!f.csv:3: the row is a header with other columns"},
		{"f.csv", "who\neve\nwho\nkim\n", who, "!f.csv:3: the row is the same as the header"},
		{"f.csv", "who\neve\nwho\n", with("item=who", "keep-totals=true"), "eve|who"},
		{"f.csv", "n\n1\nn\n2\n", n, "1|2"},
		{"f.csv", "who,n\nEni,7\nOMV,8\nTotal,9\n", n, "!f.csv:4: the row is named like totals, but its amounts are not the sums of the rows above it; if it is data, give --keep-totals"},
		{"f.csv", "who,n\nEni,1.5\nOMV,2\nTotal,2\n", n, "!f.csv:4: the row is named like totals"},
		{"f.csv", "who,n\nEni,1.5\nOMV,-1.5\nTotal,0\n", n, "1.5|-1.5"},
		{"f.csv", "rank,who,n\n1,Eni,7\n2,OMV,8\n3,Total,9\n", n, "7|8|9"},
		{"f.csv", "who,rank,n\nEni,1,7\nOMV,2,8\nTotal,3,9\nBP,4,1\n", n, "!f.csv:4: the row is named like totals"},
		{"f.csv", "who,year,n,note\nEni,2024,7,\nTotal,2024,9,\n", who, "!f.csv:3: the row is named like totals"},
		{"f.csv", "who,n,mean\nEni,7,2\nOMV,8,4\nTotal,15,3\n", n, "7|8"},
		{"f.csv", "who,n,mean\nEni,7,2\nOMV,8,4\nGrand total,15,3\n", who, "Eni|OMV"},
		{"f.csv", "who,m,n,mean\nEni,1,7,2\nOMV,5,8,4\nTotal,6,15,3\n", who, "Eni|OMV"},
		{"f.tsv", "4\ta\n8\tb\n12\ttotal\n", with("no-header=true", "value=1"), "4|8"},
		{"f.tsv", "4\ta\n8\tb\n5\ttotal\n", with("no-header=true", "value=1"), "4|8|5"},
		{"f.csv", "who,n\nEni,7\nOMV,8\nTotal,9\n", with("value=n", "keep-totals=true"), "7|8|9"},
		{"f.csv", "who,n\nEni,7\nOMV,8\nTotal,9\n", with("value=n", "keep=who!=Total"), "7|8"},
		{"f.csv", "who,n\nTotal,15\nEni,7\nOMV,8\n", n, "!f.csv:2: the row is named like totals"},
		{"f.csv", "who,n\na,7\nWest Total,7\nb,8\nEast Total,9\nc,1\n", n, "!f.csv:5: the row is named like totals"},
		{"f.csv", "Guests in May\n\nwho\neve\nkim\n", with("item="), "!may be a title, as an empty line follows; name the column with --item"},
		{"f.csv", "Guests in May\n\nwho\neve\nkim\n", who, "eve|kim"},
		{"f.csv", "who\n\neve\n\nkim\n", with("item="), "eve|kim"},
		{"f.csv", "who,n,note\nx,3,\ny,2,500,\n", n, "!f.csv:3: the row has 4 fields, more than the header and the other rows"},
		{"f.csv", "who,n,note\nx,2,500,000,\ny,3,\nz,4,\n", with("value=n", "skip-bad=true"), "3|4"},
		{"f.csv", "who,n\nx,3,\ny,2,\n", n, "3|2"},
		{"f.csv", "url,ms\n/x,1\n/y,2\n", with("item=1"), "!numbers need --no-header"},
		{"f.csv", "Sales\nwho,2024\nx,5\n", with("value=2024"), "5"},
		{"f.csv", "198.51.100.7\n198.51.100.8\n", with("item="), "!--no-header"},
		{"f.csv", "2025-01-02 10:00\n2025-01-02 11:00\n", with("item="), "!--no-header"},
		{"f.csv", "eve@example.org\nkim@example.org\n", with("item="), "!--no-header"},
		{"f.csv", "sep=;\r\nwho\r\nx,y\r\n", with("item="), "x,y"},
		{"f.csv", "\"sep=|\"\nwho|n\nx|2\n", n, "2"},
		{"f.csv", "#Fields: a n\n1 2 \n", with("value=n", "delimiter= "), "!--format w3c"},
		{"f.csv", "```csv\nwho\neve\n```\n", with("item="), "!Markdown fence"},
		{"f.csv", "```csv\nwho\neve\n```\n", who, "!Markdown fence, for --comment '```'"},
		{"f.csv", "```csv\nwho\neve\n```\n", with("item=who", "comment=```"), "eve"},
		{"f.csv", strings.Repeat("# note\n", 35) + "who,n\nx,1\n", n, "!give --comment '#'"},
		{"f.csv", strings.Repeat("# note\n", 35) + "who,n\nx,1\n", with("value=n", "comment=#"), "1"},
		{"f.csv", "who,n\nx\x00y,1\n", who, "!f.csv:2: column \"who\": \"x\\x00y\" has a zero byte"},
		{"f.csv", "w\x00h\x00o\x00\n\x00", who, "!--encoding, such as utf-16le"},
		{"f.csv", "\xfd7zXZ\x00\x00", who, "!xz -dc"},
		{"f.csv", "PAR1\x15\x04", who, "!Parquet"},
		{"f.csv", "PK\x03\x04\x14", who, "!.xlsx"},
		{"f.txt", "Eve \u00a0Lund\nEve  Lund\n", with("item="), "Eve  Lund|Eve  Lund"},
	})
	for _, text := range []string{"who,n\n,kg\na,1\nb,2\n", "About,Amounts\nwho,n\na,1\nb,2\n"} {
		if got := readText(t, "f.csv", text, mustPlan(t, statsSpec(), Options{}), blockSize); !strings.Contains(withFlags(got.err), "units or a second header") {
			t.Errorf("%q: counted %d rows, error %v", text, got.GetRows(), got.err)
		}
	}
}

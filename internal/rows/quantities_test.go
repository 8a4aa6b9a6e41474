package rows

import "testing"

func TestNumbersAsWritten(t *testing.T) {
	n := with("value=n")
	checkCases(t, oneBlock, []fileCase{
		{"f.csv", "who;n\na;1.000\nb;730,25\n", n, "1000|730.25"},
		{"f.tsv", "who\tn\na\t4.321\nb\t0,5\n", n, "4321|0.5"},
		{"f.tsv", "who\tn\tm\na\t4.321\t0,5\n", n, "!give --decimal-point or --decimal-comma"},
		{"f.tsv", "who\tn\na\t4,321\nb\t0.5\n", n, "4321|0.5"},
		{"f.tsv", "who\tn\na\t2.5\nb\t0,5\n", n, "!--decimal-comma"},
		{"f.csv", "who,n\na,\"$1,000.25\"\nb,-$2\nc,$-3\nd,0\n", n, "1000.25|-2|-3|0"},
		{"f.csv", "who;n\na;12,50\u00a0€\n", n, "12.5"},
		{"f.csv", "who,n\na,$1\nb,€2\n", n, "!currency sign that the first rows do not all share"},
		{"f.csv", "who,n\na,1\nb,NA\nc,#N/A\nd,None\ne,\\N\n", n, "1"},
		{"f.csv", "who,n\na,1 234\n", n, "1234"},
		{"f.txt", "7\n301 640\n", nil, "!f.txt:2: \"301 640\" may be one number or two; for columns give --format columns"},
		{"f.txt", "301 640\n", with("decimal-point=true"), "301640"},
		{"f.txt", "250ms\n0.118 s\n1m30s\n40µs\n7\n-\n", with("unit=ms"), "250|118|90000|0.04|7"},
		{"f.txt", "0.1, 0.2\n0.5 : -\n-, -\n", with("unit=s"), "0.3|0.5"},
		{"f.txt", "5 kg\n", with("unit=s"), "!is not a number or a duration"},
		{"f.txt", "0.1, 0.2\n", nil, "!--unit"},
	})
}

package main

import (
	"bufio"
	"fmt"
	"sync"
	"time"
)

const (
	logRows       = 2_000_000
	nginxCombined = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`
)

// logComparison reads one access log by its format string, and with the reader that is written for that format alone.
func (l *lab) logComparison() comparison {
	data := sync.OnceValue(func() items { return usualItems(l.scaled(logRows)) })
	log := l.inputFile("access.log", func(w *bufio.Writer) {
		for i, item := range data().rows {
			at := firstTime.Add(time.Duration(i/100) * time.Second).Format("02/Jan/2006:15:04:05 -0700")
			fmt.Fprintf(w, `198.51.%d.%d - - [%s] "GET %s HTTP/1.1" 200 %d "https://example.org/" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"`+"\n",
				i%199, i%251, at, item, i*7919%50_000)
		}
	})
	scan := func(flags ...string) side {
		return fileSide(data, log, func(data items, path string) (finished, error) {
			return l.scanItems(data, append([]string{path, "--item", "target"}, flags...)...)
		})
	}
	return comparison{name: "file/log-format", ours: scan("--log-format", nginxCombined), against: "`--format access-log`", peer: scan(), target: 0.8}
}

package promapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
)

// maxTokens bounds a query's depth, with whose square the engine's work grows.
const maxTokens = 4000

func (c *call) instantQuery(ctx context.Context) error {
	at := c.params.time("time", time.Now().UnixMilli())
	return c.query(ctx, &parser.EvalStmt{Start: time.UnixMilli(at), End: time.UnixMilli(at)})
}

func (c *call) rangeQuery(ctx context.Context) error {
	c.params.require("start", "end", "step")
	start, end := c.params.time("start", 0), c.params.time("end", 0)
	if end < start {
		c.params.check("end", errors.New("it is before start"))
	}
	return c.query(ctx, &parser.EvalStmt{Start: time.UnixMilli(start), End: time.UnixMilli(end), Interval: c.params.duration("step", 0)})
}

// query evaluates the request's query at the times of a statement.
func (c *call) query(ctx context.Context, statement *parser.EvalStmt) (err error) {
	text, limit := c.params.values.Get("query"), c.params.limit()
	statement.Expr, err = parse(text, statement)
	c.params.check("query", err)
	if c.params.err != nil {
		return c.params.err
	}
	at := stepsBetween(statement.Start.UnixMilli(), statement.End.UnixMilli(), max(statement.Interval.Milliseconds(), 1))
	p := &plan{call: c}
	if err := at.check(); err != nil {
		return err
	}
	if err := p.rewrite(ctx, &statement.Expr, scope{at: at, schema: chartSchema}); err != nil {
		return err
	}
	if err := p.load(ctx); err != nil {
		return err
	}
	maxSamples, err := p.reserve(statement.Expr, at)
	if err != nil {
		return err
	}
	return c.evaluate(ctx, statement, text, maxSamples, limit)
}

func parse(text string, at *parser.EvalStmt) (parser.Expr, error) {
	if isTooLong(text) {
		return nil, fmt.Errorf("it has over %d names, numbers and operators; split it", maxTokens)
	}
	expr, err := promQL.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	if kind := expr.Type(); at.Interval > 0 && kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return nil, errors.New("a range query needs a scalar or an instant vector, and this is a " + parser.DocumentedType(kind))
	}
	return promql.PreprocessExpr(expr, at.Start, at.End, at.Interval)
}

func isTooLong(text string) bool {
	lexer := parser.Lex(text)
	for range maxTokens + 1 {
		var token parser.Item
		if lexer.NextItem(&token); token.Typ == parser.EOF || token.Typ == parser.ERROR {
			return false
		}
	}
	return true
}

// noStorage is the engine's, since every selector has its series already.
var noStorage = storage.QueryableFunc(func(int64, int64) (storage.Querier, error) { return storage.NoopQuerier(), nil })

// evaluate runs a statement whose selectors are loaded, and replies with the result.
func (c *call) evaluate(ctx context.Context, statement *parser.EvalStmt, text string, maxSamples, limit int) error {
	// The limit on samples is an engine's, so each query has its own.
	engine := promql.NewEngine(promql.EngineOpts{
		MaxSamples: maxSamples, Timeout: maxTimeout, Parser: promQL,
		NoStepSubqueryIntervalFn: func(int64) int64 { return defaultSubqueryStep },
	})
	// An engine takes only text, so the statement takes the place of another.
	query, err := engine.NewInstantQuery(ctx, noStorage, nil, "0", statement.Start)
	if err != nil {
		return err
	}
	defer query.Close()
	// A selector has a sample at each step at which it has a value, so none may be carried on to the next.
	statement.LookbackDelta = time.Millisecond
	*query.Statement().(*parser.EvalStmt) = *statement
	result := query.Exec(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case result.Err != nil:
		return cannotExecute("%v", result.Err)
	}
	warnings, infos := result.Warnings.AsStrings(text, maxNotes, maxNotes)
	c.warnings, c.infos = append(c.warnings, warnings...), append(c.infos, infos...)
	switch value := result.Value.(type) {
	case promql.Vector:
		c.reply.result(promql.Vector(truncated(c, value, limit)))
	case promql.Matrix:
		c.reply.result(promql.Matrix(truncated(c, value, limit)))
	default:
		c.reply.result(value)
	}
	return nil
}

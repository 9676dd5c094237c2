package passes

import (
	"slices"

	"github.com/reef/reef/internal/ir"
)

const (
	maxProducts = 4  // in a group: more would push each other out of the cache, and keep many gradients waiting
	maxWaiting  = 16 // results from outside that a loop may wait for, since all must be kept until it runs
)

// A cluster is a step or a loop that may be merged with others. Merged clusters form a union-find tree.
type cluster struct {
	load
	reads, readers []edge
	position       int      // in the order of execution
	owner          *cluster // the cluster that it was merged into; itself at first
	loop           *Loop
	early          bool // see markEarly
	waiting        int  // reads of results from outside the cluster; see maxWaiting
}

// A load summarises a cluster for the decision whether to merge it: its rows, the bytes of its largest tensor, and its
// number of products.
type load struct {
	rows, bytes, products int
	closed                bool // it cannot be merged with anything
}

// An edge is one read of a result. parts is the largest number of rows into which the writer and the reader can be cut
// and still run together. It is 0 if they cannot run together.
type edge struct {
	other *cluster
	parts int
}

func (l load) with(other load) load {
	return load{gcd(l.rows, other.rows), max(l.bytes, other.bytes), l.products + other.products, l.closed || other.closed}
}

func (l load) fitsLoop() bool { return l.products == 0 && l.bytes/l.rows <= rowBytes }

func (l load) fitsGroup() bool {
	row := l.bytes / l.rows
	return l.products <= maxProducts && (row <= rowBytes || row <= 2*blockBytes && l.rows >= fewRows)
}

// separate makes a plan in which each step has a group of its own.
func separate(p *ir.Program) *Plan {
	plan := &Plan{Program: p, Steps: make([]*Step, len(p.Instructions))}
	for id, in := range p.Instructions {
		if !in.Code.Leaf() {
			s := newStep(in)
			plan.Steps[id] = s
			plan.Groups = append(plan.Groups, &Group{Rows: s.Rows, Loops: []*Loop{{Rows: s.Rows, Steps: []*Step{s}}}})
		}
	}
	return plan
}

// group joins steps into loops, and then in the same way loops into groups.
func group(p *ir.Program) *Plan {
	plan := separate(p)
	var steps []*cluster
	for _, s := range plan.Steps {
		if s != nil {
			steps = append(steps, newCluster(s))
		}
	}
	plan.connect(steps)
	markEarly(steps)
	var loops []*cluster
	for _, members := range join(steps, load.fitsLoop) {
		c := &cluster{load: members[0].root().load, loop: &Loop{Rows: members[0].root().rows}}
		for _, member := range members {
			c.loop.Steps = append(c.loop.Steps, member.loop.Steps...)
		}
		loops = append(loops, c)
	}
	plan.connect(loops)
	plan.Groups = nil
	for _, members := range join(loops, load.fitsGroup) {
		g := &Group{Rows: members[0].root().rows}
		for _, member := range members {
			g.Loops = append(g.Loops, member.loop)
		}
		plan.Groups = append(plan.Groups, g)
	}
	return plan
}

func newCluster(s *Step) *cluster {
	c := &cluster{load: load{rows: s.Rows, bytes: s.bytes(), closed: s.Kind == Alone}, loop: &Loop{Steps: []*Step{s}}}
	if s.Kind == Product {
		c.products, c.closed = 1, s.Accumulates
	}
	return c
}

// connect finds the edges between clusters, which are in the order of execution.
func (p *Plan) connect(clusters []*cluster) {
	byID := make([]*cluster, len(p.Steps))
	for position, c := range clusters {
		c.position, c.owner = position, c
		for _, s := range c.loop.Steps {
			byID[s.ID] = c
			for i, o := range s.Operands {
				source := byID[o.Of.ID]
				if source == nil || source == c {
					continue
				}
				parts := s.parts(i)
				if p.Steps[o.Of.ID].Accumulates {
					parts = 0
				}
				c.reads, source.readers = append(c.reads, edge{source, parts}), append(source.readers, edge{c, parts})
			}
		}
	}
}

func (c *cluster) root() *cluster {
	for c.owner != c {
		c.owner, c = c.owner.owner, c.owner
	}
	return c
}

// join merges clusters in two sweeps, where fits allows. The first merges each cluster into its earliest reader, so
// that it is computed as late as possible. The second merges each resulting union into the latest of its sources.
// Neither can make a cycle. join returns the members of each union, in the order of execution.
func join(clusters []*cluster, fits func(load) bool) [][]*cluster {
	for _, c := range slices.Backward(clusters) {
		c.waiting = len(c.reads)
		if len(c.readers) > 0 {
			reader := slices.MinFunc(c.readers, byPosition).other.root()
			if !c.early && reader.waiting+c.waiting <= maxWaiting+1 && reader.absorb(c, c.readers, fits) {
				reader.waiting += c.waiting - countTo(reader, c.readers)
			}
		}
	}
	for _, members := range unions(clusters) {
		c, reads := members[0].root(), []edge(nil)
		for _, member := range members {
			reads = append(reads, member.reads...)
		}
		reads = slices.DeleteFunc(reads, func(e edge) bool { return e.other.root() == c })
		if len(reads) > 0 {
			slices.MaxFunc(reads, byPosition).other.root().absorb(c, reads, fits)
		}
	}
	return unions(clusters)
}

func byPosition(a, b edge) int { return a.other.root().position - b.other.root().position }

func countTo(c *cluster, edges []edge) (count int) {
	for _, e := range edges {
		if e.other.root() == c {
			count++
		}
	}
	return count
}

// absorb merges other into c, and reports whether it did. The two must be able to run together along each of the given
// edges that leads to c, and their joint load must fit.
func (c *cluster) absorb(other *cluster, edges []edge, fits func(load) bool) bool {
	both := c.with(other.load)
	for _, e := range edges {
		if e.other.root() == c {
			both.rows, both.closed = gcd(both.rows, e.parts), both.closed || e.parts == 0
		}
	}
	if both.closed || !fits(both) {
		return false
	}
	c.load, other.owner = both, c
	return true
}

func unions(clusters []*cluster) [][]*cluster {
	members := make([][]*cluster, len(clusters))
	for _, c := range clusters {
		position := c.root().position
		members[position] = append(members[position], c)
	}
	return slices.DeleteFunc(members, func(m []*cluster) bool { return m == nil })
}

// markEarly marks the steps that should be computed as early as possible, instead of just before their reader. Such a
// step combines two or more large tensors that other steps also read, and its own reader cannot run until later.
// Computing it early keeps one tensor alive in place of several. The derivative of an activation is an example.
func markEarly(steps []*cluster) {
	ready := make([]int, len(steps))          // the position after the last step that must be finished first
	sources := make([][]*cluster, len(steps)) // up to two of the shared tensors that each is made of
	for i, c := range steps {
		for _, e := range c.reads {
			from := e.other
			both := c.with(from.load)
			both.rows = gcd(both.rows, e.parts)
			if e.parts == 0 || both.closed || !both.fitsLoop() {
				ready[i] = max(ready[i], from.position+1)
				continue
			}
			ready[i] = max(ready[i], ready[from.position])
			found := sources[from.position]
			if from.readers[0].other != from.readers[len(from.readers)-1].other {
				found = []*cluster{from}
			}
			for _, source := range found {
				if len(sources[i]) < 2 && source.loop.Steps[0].Bytes() >= c.bytes && !slices.Contains(sources[i], source) {
					sources[i] = append(sources[i], source)
				}
			}
		}
	}
	for i, c := range steps {
		c.early = len(sources[i]) == 2 && c.bytes > rowBytes && len(c.readers) > 0 && ready[c.readers[0].other.position] > ready[i]
	}
}

package selection

type watched struct {
	Function
	progress    func(size, gains int)
	size, count int
}

// Watch returns f, which now tells progress the size of its current set and the number of gains that it has computed, as those grow.
// progress must be quick. A wrapper of your own would hide the shortcuts that maximisers take with the functions of this package.
func Watch(f Function, progress func(size, gains int)) Function {
	if f == nil || progress == nil {
		return f
	}
	return &watched{Function: f, progress: progress}
}

func (w *watched) Reset() {
	w.Function.Reset()
	w.size = 0
}

func (w *watched) Add(j int) {
	w.Function.Add(j)
	w.size++
	w.progress(w.size, w.count)
}

func (w *watched) Gain(j int) float64 {
	w.count++
	w.progress(w.size, w.count)
	return w.Function.Gain(j)
}

func (w *watched) gains(dst []float64, items []int) {
	gains(dst, w.Function, items)
	w.count += len(items)
	w.progress(w.size, w.count)
}

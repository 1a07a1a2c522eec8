package nvptx

import (
	"fmt"
	"strings"
	"sync"

	"github.com/proflib/proflib/internal/gpu/optimize"
	"github.com/proflib/proflib/runtime"
)

// optimization gives its result when that is ready.
type optimization func() (*optimize.Image, error)

// beginOptimizing works on the program's images while the driver makes a context, which takes longer.
func (d *device) beginOptimizing() {
	if d.settings.optimizer.Level == optimize.Off || d.services.EachImage == nil {
		return
	}
	d.services.EachImage(func(image *runtime.Image) {
		objects := make([]string, len(image.PTX))
		for i, text := range image.PTX {
			objects[i] = strings.Clone(text) // its library may be closed meanwhile
		}
		options := d.optionsFor(image)
		result := sync.OnceValues(func() (*optimize.Image, error) { return optimize.Optimize(objects, options) })
		d.optimizing.Store(image, optimization(result))
		go func() { _, _ = result() }()
	})
}

func (d *device) optimize(image *runtime.Image) (*optimize.Image, error) {
	if begun, ok := d.optimizing.LoadAndDelete(image); ok {
		return begun.(optimization)()
	}
	return optimize.Optimize(image.PTX, d.optionsFor(image))
}

// optionsFor allows for [device.choose], which cannot turn to the original of an image with variables.
func (d *device) optionsFor(image *runtime.Image) optimize.Options {
	options := d.settings.optimizer
	options.FullBlocks = len(image.Globals) > 0
	return options
}

// linkOptimized gives nil if the image must be loaded as it came.
func (d *device) linkOptimized(image *runtime.Image) (m *module) {
	optimized, err := d.optimize(image)
	if optimized != nil {
		if d.settings.debug {
			d.settings.say("optimised %s (%s=%v):%s", image.Name, optimize.Variable, d.settings.optimizer.Level, indented(optimized.String()))
		}
		m, err = d.link(image.Name, optimized.PTX)
	}
	if err != nil && d.settings.debug {
		d.settings.say("loading %s as it came: %v", image.Name, err)
	}
	if m != nil {
		m.kernels, m.original = optimized.Kernels, sync.OnceValues(func() (*module, error) { return d.loadSpare(m, image) })
	}
	return m
}

func (d *device) loadSpare(m *module, image *runtime.Image) (*module, error) {
	defer d.loading(runtime.Now())
	spare, err := d.link(image.Name, image.PTX)
	if err != nil {
		return nil, err
	}
	if _, err := d.start(spare, image); err != nil {
		return nil, err
	}
	m.spare.Store(spare)
	return spare, nil
}

// choose finds a kernel and its usual geometry. Our version may have too many registers for the workers that a clause
// asks for, and then the original runs, unless it would have variables of its own.
func (d *device) choose(kernel *runtime.Kernel, asked runtime.Dims) (*function, runtime.Dims, error) {
	f, err := d.function(kernel)
	if err != nil {
		return nil, asked, err
	}
	dims, err := d.geometry(f, asked)
	if err == nil || f.optimized == nil || uint64(dims.Workers)*uint64(dims.VectorLength) > uint64(d.limits.ThreadsPerBlock) {
		return f, dims, err
	}
	if len(kernel.Image.Globals) > 0 {
		return f, dims, fmt.Errorf("%w, or set %s=off", err, optimize.Variable)
	}
	original, err := f.module.original()
	if err != nil {
		return nil, asked, err
	}
	if f, err = d.functionIn(original, kernel); err != nil {
		return nil, asked, err
	}
	dims, err = d.geometry(f, asked)
	return f, dims, err
}

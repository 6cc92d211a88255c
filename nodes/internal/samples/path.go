package samples

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// An Opener shows a field as a dataset of its own. The tree implements it.
type Opener interface {
	// OpenFile returns NAME.d of a file that lies in dir.
	OpenFile(ctx context.Context, dir node.Dir, name string, content source.Source) (node.Dir, error)
	OpenArray(array *tiles.Array, origin source.Origin) node.Dir
	// Lookup returns a child of dir, which may be a NAME.d.
	Lookup(ctx context.Context, dir node.Dir, name string) (node.Node, error)
}

// A Path leads into one field of any sample.
type Path struct {
	opener Opener
	set    Set
	field  string
	get    Getter
	steps  []string
	// model is the sample that the steps are checked against.
	model int64
}

// maxDamagedModels is how many damaged samples are passed over in search of one to check a path against.
const maxDamagedModels = 8

// Into returns the path to the top of a field. A field that is no dataset is fault.ErrUsage.
func (v *View) Into(ctx context.Context, opener Opener, field string) (Path, error) {
	get, err := Resolve(ctx, v.Set, field)
	if err != nil {
		return Path{}, err
	}
	p, damaged := Path{opener: opener, set: v.Set, field: field, get: get}, 0
	var damage error
	// A view may have none of the samples that have the field.
	for _, among := range []*View{v, All(v.Set)} {
		for position := int64(0); position < among.count && damaged < maxDamagedModels; position++ {
			p.model = among.Index(position)
			switch dir, err := p.open(ctx, p.model); {
			case ctx.Err() != nil:
				return p, ctx.Err()
			case errors.Is(err, fault.ErrDamaged) && !fault.IsTransient(err):
				damage, damaged = err, damaged+1
			case dir != nil || err != nil:
				return p, p.refusal(err)
			}
		}
	}
	if damage != nil {
		return p, damage
	}
	return p, fault.Usagef("no sample has a value in the field %.80q", field)
}

// refusal takes what the model lacks for a mistake in the path.
func (p Path) refusal(err error) error {
	if node.Absent(err) {
		return fault.Usagef("in sample %d, the first that has the field: %s", p.model, err.Error())
	}
	return err
}

// Then returns the path with one more step, and whether it now ends at a file.
func (p Path) Then(ctx context.Context, step string) (longer Path, isFile bool, err error) {
	p.steps = append(slices.Clip(p.steps), step)
	end, err := p.follow(ctx, p.model)
	_, isFile = end.(node.File)
	return p, isFile, p.refusal(err)
}

// String returns the path as it is typed.
func (p Path) String() string {
	return strings.Join(append([]string{"each", p.field}, p.steps...), "/")
}

// follow returns the file or directory that the path leads to in sample i.
func (p Path) follow(ctx context.Context, i int64) (node.Node, error) {
	top, err := p.open(ctx, i)
	if err != nil {
		return nil, err
	} else if top == nil {
		return nil, fault.Missingf("it lacks the field")
	}
	var at node.Node = top
	for n, step := range p.steps {
		dir, ok := at.(node.Dir)
		if !ok {
			return nil, fault.Missingf("%.80q is a file", p.steps[n-1])
		}
		if at, err = p.opener.Lookup(ctx, dir, step); node.PlainlyAbsent(err) {
			return nil, fault.Missingf("there is no %.200q inside the field", strings.Join(p.steps[:n+1], "/"))
		} else if err != nil {
			return nil, err
		} else if link, ok := at.(node.Link); ok {
			return nil, fault.Missingf("%.80q is a symbolic link; name its target, %.200q", step, link.Target())
		}
	}
	return at, nil
}

// open returns the field of sample i as a dataset, or nil if the sample lacks it.
func (p Path) open(ctx context.Context, i int64) (node.Dir, error) {
	f, err := p.get(ctx, i, Undecoded)
	if err != nil || !f.Present() {
		return nil, err
	}
	origin := p.set.Describe().Origin.With(source.Origin{Denied: f.Denied})
	var unknown error
	if f.File != nil {
		var dir node.Dir
		if dir, unknown = p.openFile(ctx, i, f.File, origin); !node.Absent(unknown) {
			return dir, unknown
		}
		// A label or a list in JSON is no dataset, but its numbers are an array.
		if f, err = p.get(ctx, i, 0); err != nil {
			return nil, err
		}
	} else if blob, ok := Single(f.Cell).(*formats.Blob); ok && !blob.Untyped {
		return p.opener.OpenFile(ctx, p.set.Dir(i), p.field+"."+blob.Content, source.MadeFrom(blob.Data, origin))
	}
	array, err := arrayOf(ctx, f.Cell)
	switch {
	case err == nil:
		return p.opener.OpenArray(array, origin), nil
	case !errors.Is(err, ErrNoNumbers):
		return nil, err
	case unknown != nil:
		return nil, unknown
	}
	return nil, fault.Missingf("the field is no file, and %s; name a field inside it", ErrNoNumbers.Error())
}

func (p Path) openFile(ctx context.Context, i int64, file node.File, origin source.Origin) (node.Dir, error) {
	attr, err := file.Attr(ctx)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	content, err := file.Content(ctx)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	return p.opener.OpenFile(ctx, p.set.Dir(i), FieldPrefix+p.field, source.MadeFrom(content, origin.With(attr.Origin())))
}

// arrayOf gives numbers the shape that their npy file has.
func arrayOf(ctx context.Context, cell formats.Cell) (_ *tiles.Array, err error) {
	n, ok := cell.(*formats.Numbers)
	if !ok || n.Nulls != nil {
		if n, err = NumbersOf(ctx, cell); err != nil {
			return nil, err
		}
	}
	if n.Array != nil {
		return n.Array()
	}
	return tiles.Plain(n.Data, n.Type, n.Shape)
}

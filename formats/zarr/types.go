package zarr

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// varyingTypes are the data types of version 3 whose items vary in length.
var varyingTypes = []string{"string", "variable_length_utf8", "bytes", "variable_length_bytes"}

// typeV3 returns a data type as little-endian. The codecs give its stored order.
func typeV3(e extension) (dtype.Type, error) {
	descr, err := descrV3(e)
	if err != nil {
		return dtype.Type{}, err
	}
	return dtype.FromDescr(descr)
}

// descrV3 spells a data type as NumPy does.
func descrV3(e extension) (value.Value, error) {
	spell := func(format string, args ...any) (value.Value, error) {
		return value.Text(fmt.Sprintf(format, args...)), nil
	}
	size, hasSize := e.config.Get("length_bytes").(value.Int)
	rawBits, err := strconv.Atoi(strings.TrimPrefix(e.name, "r"))
	switch {
	case e.name == "null_terminated_bytes" && hasSize:
		return spell("S%d", size)
	case e.name == "raw_bytes" && hasSize:
		return spell("V%d", size)
	case e.name == "fixed_length_utf32" && hasSize && size%4 == 0:
		return spell("U%d", size/4)
	case err == nil && e.name[0] == 'r' && rawBits%8 == 0:
		return spell("V%d", rawBits/8)
	case e.name == "numpy.datetime64", e.name == "numpy.timedelta64":
		return spell("%s%s", strings.TrimPrefix(e.name, "numpy."), timeUnit(e.config))
	case e.name == "structured", e.name == "struct":
		return fieldsDescr(e.config)
	case strings.ContainsAny(e.name, "<>|="):
		return nil, fault.Unsupportedf("%.80q is not a data type of Zarr 3", e.name)
	}
	return value.Text(e.name), nil
}

func timeUnit(config value.Object) string {
	unit, _ := config.Get("unit").(value.Text)
	if unit == "generic" {
		return ""
	}
	if scale, ok := config.Get("scale_factor").(value.Int); ok && scale != 1 {
		unit = value.Text(strconv.Itoa(int(scale))) + unit
	}
	return "[" + strings.ReplaceAll(string(unit), "μ", "u") + "]"
}

// fieldsDescr reads fields that are pairs, or objects with a name and a data_type.
func fieldsDescr(config value.Object) (value.Value, error) {
	fields, _ := config.Get("fields").(value.List)
	descr := make(value.List, len(fields))
	for i, field := range fields {
		pair, _ := field.(value.List)
		if object, ok := field.(value.Object); ok {
			pair = value.List{object.Get("name"), object.Get("data_type")}
		}
		if len(pair) != 2 {
			return nil, badField("fields", fields)
		}
		e, err := extensionOf("fields", pair[1])
		if err != nil {
			return nil, err
		}
		inner, err := descrV3(e)
		if err != nil {
			return nil, err
		}
		descr[i] = value.List{pair[0], inner}
	}
	return descr, nil
}

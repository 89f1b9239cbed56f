from fastex.inputs.ranges import Range as Range

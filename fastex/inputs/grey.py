from typing import Any

from fastex.inputs.calls import only_image, open_with_rule, whole_greys
from fastex.inputs.images import Axes


def grey_image(image: Any, mask: Any = None, value_range: Any = None) -> Any:
    opened, rule = open_with_rule(image, mask, Axes(), value_range, None)
    return whole_greys(None, rule, only_image(opened))[0][:2]  # type: ignore[arg-type]

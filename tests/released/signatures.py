import inspect
import pkgutil


def parameters_of(name):
    """Those of `module:function` as the docs write them, such as ["path", "seed=0", "*", "device='cpu'"]."""
    written = []
    for parameter in inspect.signature(pkgutil.resolve_name(name)).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(one.startswith("*") for one in written):
            written.append("*")
        written.append(str(parameter.replace(annotation=parameter.empty)))
    return [one for one in written if one != "self"]

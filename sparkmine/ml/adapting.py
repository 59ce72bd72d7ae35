"""What each adapter needs to be a pyspark.ml stage. The parameters themselves are inherited from MLlib."""

from collections.abc import Callable
from typing import Any, Self

from pyspark.ml import Estimator, Model
from pyspark.ml.param import Params
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame

from sparkmine.columns import column
from sparkmine.errors import InputError, OptionError
from sparkmine.loading import load
from sparkmine.options import refuse_unknown
from sparkmine.storage.paths.locating import locate


class _Settable(Params):
    def setParams(self, **params: Any) -> Self:
        refuse_unknown(params, [param.name for param in self.params], type(self).__name__)
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def __getattr__(self, name: str) -> Callable[[Any], Self]:
        """Give each parameter its setter, such as setMaxIter."""
        param = name[3:4].lower() + name[4:]
        if not name.startswith("set") or not hasattr(type(self), param):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return lambda value: self._set(**{param: value})

    def given(self, name: str) -> Any:
        """Give a parameter's value, or None if it has none or is an empty name."""
        value = self.getOrDefault(name) if self.isDefined(name) else None
        return None if isinstance(value, str) and not value else value

    def refuse_changed(self, *names: str) -> None:
        for name in names:
            if self.isSet(name) and self.getOrDefault(name) != self._defaultParamMap.get(self.getParam(name)):
                raise OptionError(f"sparkmine.ml cannot honour {name}={self.getOrDefault(name)!r}. Leave it unset.")


class Adapter(Estimator, _Settable, DefaultParamsReadable, DefaultParamsWritable):
    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def fixed_seed(self) -> int:
        """MLlib's default seed is a hash that changes from one Python process to the next."""
        return self.given("seed") % (1 << 62) if self.isSet("seed") else 0

    def _wrapped(self, model: AdaptedModel, fitted: Any) -> Any:
        model.fitted = fitted
        return self._copyValues(model._resetUid(self.uid))


class AdaptedModel(Model, _Settable, MLReadable, MLWritable):
    fitted: Any
    """The sparkmine model inside."""

    def _with_metadata(self, scored: DataFrame, attributes: dict[str, dict[str, Any]]) -> DataFrame:
        """Describe the added columns as MLlib does, which its evaluators and later stages read."""
        for name, own in attributes.items():
            scored = scored.withColumn(name, column(name).alias(name, metadata={"ml_attr": own}))
        return scored

    def __repr__(self) -> str:
        return f"{type(self).__name__}: uid={self.uid}"

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)  # type: ignore[arg-type]


class _Writer(MLWriter):
    def __init__(self, model: AdaptedModel) -> None:
        super().__init__()
        self._model = model

    def saveImpl(self, path: str) -> None:
        metadata = locate(self.sparkSession, f"{path}/metadata")
        if metadata.exists():
            raise InputError(f"{path} already holds a model. Use write().overwrite().")
        self._model.fitted.save(f"{path}/data")
        # MLlib's own way to write this one line is a Spark job, which takes a quarter of the whole time.
        line = DefaultParamsWriter._get_metadata_to_save(self._model, self.sparkSession)
        (metadata / "part-00000" if metadata.names_files else metadata).write(f"{line}\n".encode())


class _Reader(DefaultParamsReader):
    def load(self, path: str) -> Any:
        model: Any = super().load(path)
        model.fitted = load(self.sparkSession, f"{path}/data")
        return model

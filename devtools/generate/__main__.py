import sys

from devtools.generate import deploy, metrics_doc, mixin_files
from lab.helm import DEPLOY, HelmError
from lab.mixin import MixinError
from lab.programs import MissingProgramError

try:
    mixin_files.write()
    deploy.generate(DEPLOY)
    metrics_doc.PATH.write_text(metrics_doc.render())
except (HelmError, MixinError, MissingProgramError, OSError) as error:
    sys.exit(str(error))

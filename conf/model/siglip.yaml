# Heads on the frozen image tower of SigLIP 2, which the first use downloads from huggingface.co.
_target_: roadweather.nets.siglip.SiglipNet
name: google/siglip2-base-patch16-224
pretrained: ${either:${pretrained},true}

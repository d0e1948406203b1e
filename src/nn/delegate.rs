//! For modules that cannot derive `Module`.

/// The methods of `Module` that only pass on to the named fields. `modes` adds `train` and `valid`.
macro_rules! delegate {
    (to [$($field:ident),*]) => {
        fn collect_devices(&self, devices: burn::module::Devices) -> burn::module::Devices {
            $(let devices = self.$field.collect_devices(devices);)*
            devices
        }

        fn fork(self, _device: &burn::tensor::Device) -> Self {
            Self { $($field: self.$field.fork(_device),)* ..self }
        }

        fn to_device(self, _device: &burn::tensor::Device) -> Self {
            Self { $($field: self.$field.to_device(_device),)* ..self }
        }

        fn materialize(self) -> Self {
            Self { $($field: self.$field.materialize(),)* ..self }
        }
    };
    (with modes to [$($field:ident),*]) => {
        $crate::nn::delegate::delegate!(to [$($field),*]);

        fn train(self) -> Self {
            Self { $($field: self.$field.train(),)* ..self }
        }

        fn valid(&self) -> Self {
            Self { $($field: self.$field.valid(),)* ..self.clone() }
        }
    };
}

pub(super) use delegate;
